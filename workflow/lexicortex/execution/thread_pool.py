"""A thread pool whose results do not depend on its size."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


def map_in_order[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    worker_count: int,
    initializer: Callable[[], object] | None = None,
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order, with at most `worker_count + 1` pending.

    The caller must limit its numerical libraries to one thread. Rounding is then the same for
    every `worker_count`.

    Args:
        function: Called once for each item, on one thread.
        items: The arguments of `function`.
        worker_count: The number of threads. With 1, the calling thread does the work.
        initializer: Called in each new thread before its first item.
    """
    if worker_count <= 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(worker_count, initializer=initializer) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > worker_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
