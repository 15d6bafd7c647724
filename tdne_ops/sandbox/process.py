"""A child process that cannot outlive its parent.

This file runs as a script between the two, as the supervisor, and reads a pipe from the parent.
The pipe closes when the parent exits, even by SIGKILL. The supervisor then kills the child's
process group.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path


class SupervisedProcess:
    """Start a command whose process group is killed when this process exits.

    Parameters
    ----------
    command : sequence of str
        The program and its arguments.
    log_path : Path
        The file that receives the command's stdout and stderr.
    environment : mapping, optional
        The command's environment variables. By default, those of this process.
    """

    def __init__(
        self, command: Sequence[str], log_path: Path, environment: Mapping[str, str] | None = None
    ) -> None:
        with log_path.open("wb") as log_file:
            self._supervisor = subprocess.Popen(
                [sys.executable, "-I", __file__, *command],
                stdin=subprocess.PIPE,
                stdout=log_file,
                stderr=subprocess.STDOUT,
                env=environment,
                start_new_session=True,  # Ctrl-C reaches only the parent, which cleans up in order
            )

    def poll(self) -> int | None:
        """Return the exit code, or None if the command is running."""
        return self._supervisor.poll()

    def wait(self) -> int:
        """Wait for the command to exit, and return its exit code."""
        return self._supervisor.wait()

    def kill(self) -> None:
        """Send SIGKILL to the command's process group, and wait for the command to exit."""
        if self._supervisor.stdin:
            self._supervisor.stdin.close()
        self._supervisor.wait()


def _supervise_command(command: list[str]) -> int:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)

    def kill_process_group() -> None:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)

    def kill_on_stdin_eof() -> None:
        os.read(0, 1)
        kill_process_group()

    threading.Thread(target=kill_on_stdin_eof, daemon=True).start()
    exit_code = child.wait()
    kill_process_group()
    return exit_code


if __name__ == "__main__":
    sys.exit(_supervise_command(sys.argv[1:]))
