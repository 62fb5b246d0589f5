"""Where one diagnosis spent its time."""

from time import perf_counter

STAGES = ("parse", "prepare", "vmd", "features", "network", "verdict", "physical", "reply")


class Stopwatch:
    """Each `lap` adds the time since the last one to a stage. It belongs to one thread at a time."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self.started_s = self._last_s = perf_counter()

    def lap(self, stage: str) -> None:
        now_s = perf_counter()
        self.seconds[stage] = self.seconds.get(stage, 0.0) + now_s - self._last_s
        self._last_s = now_s

    def add(self, other: "Stopwatch", share: float = 1.0) -> None:
        """Count work that another thread did, or this caller's share of work done for several."""
        for stage, seconds in other.seconds.items():
            self.seconds[stage] = self.seconds.get(stage, 0.0) + seconds * share
        self.skip()

    def skip(self) -> None:
        """Leave the time since the last lap, spent waiting, out of every stage."""
        self._last_s = perf_counter()
