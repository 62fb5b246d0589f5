"""The models that a service has loaded."""

import logging
import threading
from collections.abc import Iterator
from pathlib import Path

from qdvmd.backends.runtime import Runtime
from qdvmd.bundle import find_bundles, load_bundle
from qdvmd.bundle.catalog import DEFAULT_MODEL
from qdvmd.diagnosis import Diagnoser
from qdvmd.errors import BundleError, InputError, QdvmdError

logger = logging.getLogger(__name__)


class Models:
    """Every bundle in `engines`, verified and warm. Raises `BundleError` if any one is broken."""

    def __init__(self, engines: Path | None = None, runtime: Runtime | None = None) -> None:
        self.runtime = runtime or Runtime()
        self.failed_reloads = 0
        self._engines = engines
        self._reloading = threading.Lock()
        self._by_name: dict[str, Diagnoser] = {}
        self._by_name = {name: self._load(folder) for name, folder in find_bundles(engines).items()}

    def __iter__(self) -> Iterator[Diagnoser]:
        return iter(self._by_name.values())

    @property
    def default_name(self) -> str | None:
        by_name = self._by_name
        if len(by_name) == 1:
            return next(iter(by_name))
        return DEFAULT_MODEL if DEFAULT_MODEL in by_name else None

    def get(self, name: str | None) -> Diagnoser:
        diagnoser = self._by_name.get((self.default_name or "") if name is None else name)
        if diagnoser is None:
            got = "none" if name is None else repr(name[:80])
            problem = f"expected one of {', '.join(self._by_name)}, got {got}"
            raise InputError("model", problem, cause="unknown_model")
        return diagnoser

    def reload(self) -> list[str]:
        """Serve what the folder now holds, and return what is wrong with it. A bad bundle's old self stays."""
        with self._reloading:
            old, problems = self._by_name, []
            try:
                folders = find_bundles(self._engines)
            except BundleError as error:
                problems.append(str(error))
            else:
                new = {}
                for name, folder in folders.items():
                    try:
                        new[name] = self._load(folder)
                    except QdvmdError as error:
                        problems.append(str(error))
                        if name in old:
                            new[name] = old[name]
                self._by_name = new or old
            for name, diagnoser in old.items():
                if self._by_name.get(name) is not diagnoser:
                    self.runtime.release(diagnoser.backend)
            for problem in problems:
                logger.error("Not loaded: %s", problem)
            self.failed_reloads += bool(problems)
            return problems

    def _load(self, folder: Path) -> Diagnoser:
        bundle = load_bundle(folder)
        serving = self._by_name.get(bundle.name)
        if serving and serving.bundle.hash == bundle.hash:
            return serving
        diagnoser = Diagnoser(bundle, runtime=self.runtime)
        diagnoser.warm_up()
        backend = diagnoser.backend
        logger.info("%s (%s): %s, %s", bundle.name, bundle.hash, backend.name, backend.precision)
        return diagnoser
