"""Progress of long loops, as log lines that stay readable when jobs share a terminal."""

import logging
import time
from collections.abc import Iterable, Iterator

logger = logging.getLogger("lexicortex")


def log_progress[Item](
    items: Iterable[Item], total: int, unit: str, every: float = 10
) -> Iterator[Item]:
    """Yield the items, and log the count and the time left every `every` seconds."""
    start_time = last_log_time = time.monotonic()
    for done_count, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - last_log_time >= every and done_count < total:
            last_log_time = now
            remaining_seconds = (now - start_time) * (total - done_count) / done_count
            logger.info(
                "%d of %d %s, about %.0f s left", done_count, total, unit, remaining_seconds
            )
