"""The models that a service has loaded."""

import logging
from collections.abc import Iterator
from pathlib import Path

from qdvmd.bundle import find_bundles, load_bundle
from qdvmd.bundle.catalog import DEFAULT_MODEL
from qdvmd.bundle.schema import Precision
from qdvmd.diagnosis import Diagnoser
from qdvmd.errors import InputError

logger = logging.getLogger(__name__)


class Models:
    """Every bundle in `engines`, verified and warm. Raises `BundleError` if any one is broken."""

    def __init__(self, engines: Path | None = None, precision: Precision | None = None) -> None:
        bundles = [load_bundle(folder) for folder in find_bundles(engines).values()]
        self._by_name = {bundle.name: Diagnoser(bundle, precision=precision) for bundle in bundles}
        for diagnoser in self:
            diagnoser.warm_up()
            backend = diagnoser.backend
            logger.info("%s (%s): %s, %s", diagnoser.name, diagnoser.bundle.hash, backend.name, backend.precision)

    def __iter__(self) -> Iterator[Diagnoser]:
        return iter(self._by_name.values())

    @property
    def default_name(self) -> str | None:
        if len(self._by_name) == 1:
            return next(iter(self._by_name))
        return DEFAULT_MODEL if DEFAULT_MODEL in self._by_name else None

    def get(self, name: str | None) -> Diagnoser:
        diagnoser = self._by_name.get((self.default_name or "") if name is None else name)
        if diagnoser is None:
            got = "none" if name is None else repr(name[:80])
            problem = f"expected one of {', '.join(self._by_name)}, got {got}"
            raise InputError("model", problem, cause="unknown_model")
        return diagnoser
