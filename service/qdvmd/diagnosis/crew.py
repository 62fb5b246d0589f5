"""One bounded set of threads for work within work: files, and the pieces of each."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

Result = TypeVar("Result")


class Crew(ThreadPoolExecutor):
    """A thread pool whose own threads may call `map`: the caller does the work, and idle threads join in."""

    def __init__(self, threads: int) -> None:
        super().__init__(threads, thread_name_prefix="qdvmd-crew")
        self.threads = threads

    def map(self, fn: Callable[..., Result], *iterables: Iterable[Any], **_: Any) -> Iterator[Result]:
        waiting = deque(enumerate(zip(*iterables, strict=False)))
        results: dict[int, Result] = {}

        def take() -> Iterator[tuple[int, tuple[Any, ...]]]:
            with suppress(IndexError):
                while True:
                    yield waiting.popleft()

        def work() -> None:
            try:
                for index, arguments in take():
                    results[index] = fn(*arguments)
            finally:
                waiting.clear()  # after an error, so that the others stop too

        helpers = [self.submit(work) for _ in range(min(self.threads, len(waiting)) - 1)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return (results[index] for index in range(len(results)))
