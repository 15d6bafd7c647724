"""Terminal output: a command's result, and the progress bar."""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol

from tdne_ops import progress


class PrintableResult(Protocol):
    """A result with a JSON form and a text form."""

    def to_dict(self) -> Mapping[str, object]: ...

    def format_text(self) -> str: ...


def print_result(result: PrintableResult, as_json: bool) -> None:
    """Print `result` to standard output."""
    print(json.dumps(result.to_dict()) if as_json else result.format_text())


@contextmanager
def show_progress(prints_table: bool = False) -> Iterator[None]:
    """Show a progress bar while the block runs, if standard error is a terminal.

    With `prints_table`, the block writes to standard output. If that is a terminal too, the bar
    would be interleaved with the rows, and is omitted.
    """
    if not sys.stderr.isatty() or (prints_table and sys.stdout.isatty()):
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)

    def update_bar(step_name: str, fraction: float | None) -> None:
        if bar.tasks[0].description != step_name:
            bar.remove_task(bar.task_ids[0])
            bar.add_task(step_name, total=None if fraction is None else 1)
        bar.update(bar.task_ids[0], completed=fraction)

    with bar:
        bar.add_task("start", total=None)
        progress.listeners.append(update_bar)
        try:
            yield
        finally:
            progress.listeners.remove(update_bar)
