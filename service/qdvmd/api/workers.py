"""Where work runs. The event loop takes what is quicker than waking a thread, and one pool takes the rest."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar, TypeVarTuple

from qdvmd.diagnosis import Diagnoser
from qdvmd.diagnosis.pooling import Evidence
from qdvmd.diagnosis.stopwatch import Stopwatch
from qdvmd.diagnosis.windows import Windows
from qdvmd.dsp.cores import usable_cores

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

_QUICK_BODY_BYTES = 16 * 1024
_QUICK_SAMPLES = 4096
_WINDOWS_WORTH_A_THREAD = 16  # for fewer, passing the GIL to and fro costs more than a second core gains
_POOL_NICENESS = 10

_Waiting = tuple[Windows, Stopwatch, "asyncio.Future[Evidence]"]


class Workers:
    """Call it from the event loop."""

    def __init__(self) -> None:
        self.threads = usable_cores()
        self.executor = ThreadPoolExecutor(self.threads, "diagnosis", _give_way)
        self._waiting: dict[Diagnoser, list[_Waiting]] = {}
        self._long_tasks = 0
        self._batches: set[asyncio.Task[None]] = set()

    async def run(self, function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        """In the pool, in its turn."""
        self._long_tasks += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self.executor, function, *arguments)
        finally:
            self._long_tasks -= 1

    async def run_sized(
        self, body_bytes: int, function: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        """Work that grows with a request's body."""
        if body_bytes <= _QUICK_BODY_BYTES:
            return function(*arguments)
        return await self.run(function, *arguments)

    async def score(self, diagnoser: Diagnoser, windows: Windows, stopwatch: Stopwatch) -> Evidence:
        if windows.samples.size > _QUICK_SAMPLES:
            return await self._score_in_slices(diagnoser, windows, stopwatch)
        if (others := self._waiting.get(diagnoser)) is not None:
            others.append((windows, stopwatch, asyncio.get_running_loop().create_future()))
            return await others[-1][2]
        # Requests that arrived with this one run in this same turn of the loop; none that is yet to come is awaited.
        others = self._waiting[diagnoser] = []
        try:
            await asyncio.sleep(0)
        finally:
            del self._waiting[diagnoser]
        if not others:
            stopwatch.skip()
            return diagnoser.score(windows, stopwatch)
        own: asyncio.Future[Evidence] = asyncio.get_running_loop().create_future()
        self._start_batches(diagnoser, [(windows, stopwatch, own), *others])
        return await own

    def close(self) -> None:
        self.executor.shutdown()

    def _start_batches(self, diagnoser: Diagnoser, waiting: list[_Waiting]) -> None:
        """Each fits one slice, and there is one for each spare core where they are enough."""
        by_slice = diagnoser.slice_windows // max(len(windows) for windows, _, _ in waiting)
        by_core = max(-(-len(waiting) // self.threads), _WINDOWS_WORTH_A_THREAD)
        size = max(min(by_slice, by_core), 1)
        for start in range(0, len(waiting), size):
            task = asyncio.create_task(self._score_batch(diagnoser, waiting[start : start + size]))
            self._batches.add(task)
            task.add_done_callback(self._batches.discard)

    async def _score_batch(self, diagnoser: Diagnoser, batch: list[_Waiting]) -> None:
        joined = Windows.join([windows for windows, _, _ in batch])
        try:
            if self._long_tasks or self.threads == 1 or len(joined) < _WINDOWS_WORTH_A_THREAD:
                evidence, timing = diagnoser.timed_score(joined)
            else:
                loop = asyncio.get_running_loop()
                evidence, timing = await loop.run_in_executor(self.executor, diagnoser.timed_score, joined)
        except Exception as error:
            for _, _, future in batch:
                if not future.done():
                    future.set_exception(error)
            return
        start = 0
        for windows, stopwatch, future in batch:
            stopwatch.add(timing, len(windows) / len(joined))
            if not future.done():
                future.set_result(evidence[start : start + len(windows)])
            start += len(windows)

    async def _score_in_slices(self, diagnoser: Diagnoser, windows: Windows, stopwatch: Stopwatch) -> Evidence:
        """Only a few slices are queued at a time, so a later request waits for those and not for them all."""
        slices = diagnoser.slices(windows)
        upcoming, parts = enumerate(slices), {}

        async def lane() -> None:
            for index, part in upcoming:
                parts[index], timing = await self.run(diagnoser.timed_score, part)
                stopwatch.add(timing)

        await asyncio.gather(*(lane() for _ in slices[: self.threads + 1]))
        return Evidence.join(parts[index] for index in range(len(slices)))


def _give_way() -> None:
    """With every core busy, the event loop still runs at once. Only Linux gives each thread its own priority."""
    if sys.platform == "linux":
        with suppress(OSError):
            thread = threading.get_native_id()
            os.setpriority(os.PRIO_PROCESS, thread, os.getpriority(os.PRIO_PROCESS, thread) + _POOL_NICENESS)
