"""The `tdne` command. Results go to standard output, and all other text to standard error.

Only the chosen command's module is imported, and it imports NumPy, pandas and the Neo4j driver
inside its functions. That keeps `--help` and argument errors fast.
"""

import logging
import os
import signal
import sys

from cyclopts import CycloptsError

from tdne_ops.cli.argument_checks import check_credentials, check_paths, describe_usage_error
from tdne_ops.cli.commands import app
from tdne_ops.credentials import redact_credentials
from tdne_ops.errors import InputError, TDNEError

EXIT_SUCCESS = 0
EXIT_TRANSIENT_ERROR = 1
EXIT_INPUT_ERROR = 2
EXIT_INTERRUPTED = 130


def main(arguments: list[str] | None = None) -> int:
    """Run the command line `arguments`, by default `sys.argv[1:]`, and return the exit code."""
    arguments = sys.argv[1:] if arguments is None else arguments
    logger = logging.getLogger("tdne_ops")
    handler = _StandardErrorHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    # The driver's errors are reported as `TDNEError`, so its own log would repeat them.
    logging.getLogger("neo4j").addHandler(logging.NullHandler())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _run_command(arguments)
    except CycloptsError as error:
        return _report_error(_convert_usage_error(error, arguments))
    except BrokenPipeError:  # the reader, such as `head`, has closed the pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (TDNEError, OSError) as error:
        return _report_error(error)
    except MemoryError:
        message = "Out of memory. See `tdne estimate`, and lower rank or top_n."
        return _report_error(InputError(message))
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    finally:
        logger.removeHandler(handler)
    return EXIT_SUCCESS


class _StandardErrorHandler(logging.Handler):
    """Looks up `sys.stderr` for each record, because the progress bar replaces that stream."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


def _run_command(arguments: list[str]) -> None:
    check_credentials(arguments)
    command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
    check_paths([*bound.args, bound.kwargs.get("nodes_path")])
    command(*bound.args, **bound.kwargs)


def _convert_usage_error(error: CycloptsError, arguments: list[str]) -> InputError:
    from pydantic import ValidationError

    from tdne_ops.config.base import convert_validation_error

    if isinstance(error.__cause__, ValidationError):
        return convert_validation_error(error.__cause__)
    return InputError(describe_usage_error(error, arguments))


def _report_error(error: Exception) -> int:
    """Print `error` on one line, and return its exit code."""
    print("tdne:", *redact_credentials(str(error)).splitlines(), file=sys.stderr)
    return EXIT_INPUT_ERROR if isinstance(error, InputError) else EXIT_TRANSIENT_ERROR
