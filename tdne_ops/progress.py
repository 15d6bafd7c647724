"""Report the progress of long steps: to the listeners or, if there are none, to the log."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator

log = logging.getLogger(__name__)

LOG_INTERVAL = 10  # seconds

# Each is called with the step's name and its completed fraction, or None if that is unknown.
listeners: list[Callable[[str, float | None], None]] = []


def start_step(name: str) -> None:
    """Report the start of a step whose length is unknown."""
    for listener in listeners:
        listener(name, None)


def track_progress[T](
    name: str, items: Iterable[T], total: int, get_size: Callable[[T], int] = lambda _: 1
) -> Iterator[T]:
    """Yield `items`, and report the sum of their sizes so far as a fraction of `total`."""
    completed = 0
    logged_at = time.monotonic()
    for item in items:
        yield item
        completed += get_size(item)
        fraction = min(completed / max(total, 1), 1)
        for listener in listeners:
            listener(name, fraction)
        if not listeners and time.monotonic() - logged_at > LOG_INTERVAL:
            log.info("%s: %.0f%%", name, 100 * fraction)
            logged_at = time.monotonic()
