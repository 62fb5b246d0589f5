"""All the machines of one service."""

import functools
import re
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from qdvmd.diagnosis import Diagnoser
from qdvmd.dsp.simulate import BEARING, simulate_bearing
from qdvmd.errors import InputError
from qdvmd.monitoring import tables
from qdvmd.monitoring.asset import Asset
from qdvmd.monitoring.baseline import Baseline
from qdvmd.monitoring.declaration import (
    ID_PATTERN,
    MAX_ASSETS,
    MAX_PLANT_AXES,
    MAX_PLANT_FRAME_VALUES,
    AssetDeclaration,
    PointDeclaration,
)
from qdvmd.monitoring.export import export_archive
from qdvmd.monitoring.inspection import Inspector, ModelSource
from qdvmd.monitoring.reports import STATES_WORST_FIRST, AssetStatus
from qdvmd.monitoring.stream import Frame

CHECKPOINT_S = 300
_PRUNE_S = 3600


class Monitor:
    """Keeps its record in the folder `state`, or with none in memory. Any thread may call.

    `models` finds a classifier by its name. `announce` is called whenever an alarm has changed.

    >>> from contextlib import closing
    >>> from qdvmd.monitoring import Chunk
    >>> point = PointDeclaration(sample_rate_hz=12000, bearing="6205")
    >>> with closing(Monitor()) as monitor:
    ...     pump = monitor.declare("pump", AssetDeclaration(rpm=1770, learn_s=60, points={"drive": point}))
    ...     pump.feed("drive", Chunk(simulate_bearing("outer_race", duration_s=3))).state
    'warning'
    """

    def __init__(
        self,
        state: Path | None = None,
        models: ModelSource | None = None,
        announce: Callable[[], None] | None = None,
    ) -> None:
        self.record = tables.open_record(state)
        self._models = models or functools.cache(Diagnoser.load)
        self._announce = announce
        self._lock = threading.Lock()
        self._checkpoint_s = self._pruned_s = time.monotonic()
        # Replaced whole, so that reading needs no lock.
        try:
            saved = tables.load_assets(self.record)
            self._assets = {name: self._load(name, declaration) for name, declaration in saved.items()}
        except BaseException:
            self.record.close()
            raise

    def __iter__(self) -> Iterator[Asset]:
        return iter(self._assets.values())

    def __getitem__(self, asset_id: str) -> Asset:
        if asset := self._assets.get(asset_id):
            return asset
        raise InputError("asset", f"none has the id {asset_id[:80]!r}; declare it first", cause="not_found")

    def statuses(self) -> list[AssetStatus]:
        """Worst first."""
        statuses = (asset.status() for asset in self)
        return sorted(statuses, key=lambda status: (STATES_WORST_FIRST.index(status.state), status.id))

    def declare(self, asset_id: str, declaration: AssetDeclaration, *, forget: bool = False) -> Asset:
        """Add an asset or change one. Only with `forget` may that cost a point its baseline and alarms."""
        if not re.fullmatch(ID_PATTERN, asset_id):
            problem = "expected up to 64 letters, digits, dots, hyphens and underscores, from a letter or digit"
            raise InputError("asset", problem)
        with self._lock:
            asset = self._assets.get(asset_id)
            if asset and asset.declaration == declaration:
                return asset
            _check_room([declaration, *(other.declaration for other in self if other is not asset)])
            for point in declaration.points.values():
                Inspector(declaration, point, self._models).check_model()
            if asset:
                asset.redeclare(declaration, forget)
                return asset
            self.record.commit([tables.save_asset(asset_id, declaration)])
            self._assets = self._assets | {asset_id: self._load(asset_id, declaration)}
            return self._assets[asset_id]

    def delete(self, asset_id: str) -> None:
        with self._lock:
            self[asset_id].delete()
            self._assets = {name: asset for name, asset in self._assets.items() if name != asset_id}

    def export(self, asset_id: str, point: str | None = None) -> Iterator[bytes]:
        """A ZIP archive of healthy and labelled signals, in pieces."""
        asset = self[asset_id]
        self.record.flush()
        watches = list(asset.watches.values()) if point is None else [asset.watch(point)]
        return export_archive(watches, asset.alarms())

    def maintain(self) -> None:
        """Call it every few seconds: it saves trends and progress when due, and retries what failed."""
        now_s = time.monotonic()
        if now_s - self._checkpoint_s >= CHECKPOINT_S:
            self.checkpoint(prune=now_s - self._pruned_s >= _PRUNE_S)
        elif self.record.is_failing:
            self.record.flush()

    def checkpoint(self, prune: bool = True) -> None:
        """One transaction for all assets."""
        self._checkpoint_s = time.monotonic()
        for asset in self:
            asset.checkpoint(prune)
        if prune and self._assets:
            self._pruned_s = self._checkpoint_s
            self.record.queue([tables.PRUNE_SIGNALS])
        self.record.flush()

    def close(self) -> None:
        self.checkpoint()
        self.record.close()

    def _load(self, asset_id: str, declaration: AssetDeclaration) -> Asset:
        return Asset(asset_id, declaration, self.record, self._models, self._announce)


def warm_up() -> None:
    """Compile every kernel that a frame needs."""
    point = PointDeclaration(sample_rate_hz=12000, unit="g", bearing=BEARING)
    frame = Frame(simulate_bearing("inner_race")[np.newaxis].astype(np.float32), 0)
    inspector = Inspector(AssetDeclaration(rpm=1770, points={"point": point}), point, Diagnoser.load)
    inspector.inspect(frame, Baseline(), None)


def _check_room(declarations: list[AssetDeclaration]) -> None:
    for what, total, limit in (
        ("assets", len(declarations), MAX_ASSETS),
        ("axes", sum(declaration.axes for declaration in declarations), MAX_PLANT_AXES),
        (
            "samples in one frame of every axis",
            sum(each.frame_values for each in declarations),
            MAX_PLANT_FRAME_VALUES,
        ),
    ):
        if total > limit:
            raise InputError("asset", f"one service takes {limit} {what}, and this makes {total}", cause="conflict")
