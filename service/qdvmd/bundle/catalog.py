"""Finding bundles: the shipped ones, or those in a folder of the user's."""

import os
from importlib.resources import files
from pathlib import Path

from qdvmd.bundle.storage import is_bundle
from qdvmd.errors import BundleError, InputError

DEFAULT_MODEL = "bearing"


def find_bundles(engines: Path | None = None) -> dict[str, Path]:
    """The bundle folders in `engines`, by name. `engines` may itself be a bundle; None means the shipped ones."""
    engines = Path(str(files("qdvmd_engines"))) if engines is None else _absolute(engines)
    if not engines.is_dir():
        raise BundleError(engines, "is not a folder")
    if is_bundle(engines):
        return {engines.name: engines}
    found = {path.name: path for path in sorted(engines.glob("[!.]*")) if is_bundle(path)}
    if not found:
        raise BundleError(engines, "holds no bundle: neither it nor a folder in it has a bundle.json")
    return found


def find_bundle(model: str | os.PathLike[str]) -> Path:
    """The folder of a shipped model's name, or of a path. Write `./bearing` for a folder named like one."""
    shipped = find_bundles()
    if isinstance(model, str) and model in shipped:
        return shipped[model]
    if Path(model).is_dir():
        return _absolute(Path(model))
    problem = f"expected a bundle's folder or one of {', '.join(shipped)}, got {os.fspath(model)!r}"
    raise InputError("model", problem, cause="unknown_model")


def _absolute(path: Path) -> Path:
    """A link keeps its own name, which is the model's."""
    return Path(os.path.normpath(path.absolute()))
