"""Reading a bundle with every byte verified, and writing one without ever leaving half of it."""

import hashlib
import io
import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from qdvmd.bundle.schema import FORMAT_VERSION, Manifest, Precision
from qdvmd.errors import BundleError

MANIFEST_FILE = "bundle.json"
CHECKS_FILE = "checks.npz"
NETWORK_FILES: dict[Precision, str] = {"float32": "model.onnx", "int8": "model.int8.onnx"}
BUNDLE_FILES = (MANIFEST_FILE, CHECKS_FILE, *NETWORK_FILES.values())


@dataclass(frozen=True, eq=False)
class Checks:
    """Synthetic raw windows, (count, channels, samples), and the logits that the float network gives them."""

    windows: NDArray[np.float32]
    logits: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Bundle:
    folder: Path
    manifest: Manifest
    networks: Mapping[Precision, bytes]
    checks: Checks

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def hash(self) -> str:
        """Twelve hex digits that change whenever any file does."""
        return self.manifest.sha256.get(MANIFEST_FILE, "")[:12]


def load_bundle(folder: Path) -> Bundle:
    """Raises `BundleError` with the name of the file at fault."""
    manifest = _load_manifest(folder / MANIFEST_FILE)

    def verified(name: str) -> bytes:
        content = _read(folder / name)
        if hashlib.sha256(content).hexdigest() != manifest.sha256.get(name):
            raise BundleError(folder / name, f"damaged: its checksum is not the one in {MANIFEST_FILE}")
        return content

    networks = {precision: verified(name) for precision, name in NETWORK_FILES.items()}
    with np.load(io.BytesIO(verified(CHECKS_FILE)), allow_pickle=False) as arrays:
        checks = Checks(arrays["windows"], arrays["logits"])
    return Bundle(folder, manifest, networks, checks)


def check_destination(folder: Path) -> None:
    """Before minutes of training: a bundle can be written here, and would hide no other folder's files."""
    if folder.exists() and not (folder.is_dir() and (is_bundle(folder) or not any(folder.iterdir()))):
        raise BundleError(folder, "exists, and is neither a bundle nor empty; name a folder for this one model")
    parent = next(parent for parent in folder.resolve().parents if parent.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise BundleError(folder, f"cannot be written in {parent}")


def is_bundle(folder: Path) -> bool:
    # Any one file will do: a bundle that has lost its manifest must be reported, not passed over.
    return any((folder / name).is_file() for name in BUNDLE_FILES)


def save_bundle(bundle: Bundle, extra_files: Mapping[str, bytes] = {}) -> None:
    """Write `bundle.folder` beside its place, then swap it in. Other files already there are kept."""
    checks = io.BytesIO()
    np.savez_compressed(checks, windows=bundle.checks.windows, logits=bundle.checks.logits)
    files = {NETWORK_FILES[precision]: network for precision, network in bundle.networks.items()}
    files[CHECKS_FILE] = checks.getvalue()
    document = bundle.manifest.model_dump(mode="json")
    document["sha256"] = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    document["sha256"][MANIFEST_FILE] = _own_checksum(document)
    files[MANIFEST_FILE] = f"{json.dumps(document, indent=1)}\n".encode()

    folder = bundle.folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as staging:
        new, old = Path(staging, "new"), Path(staging, "old")
        if folder.exists():
            shutil.copytree(folder, new, symlinks=True, ignore=lambda at, _: files if Path(at) == folder else ())
        new.mkdir(exist_ok=True)
        for name, content in {**extra_files, **files}.items():
            (new / name).write_bytes(content)
        try:
            if folder.exists():
                folder.rename(old)
            new.rename(folder)
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)


def _load_manifest(path: Path) -> Manifest:
    try:
        document = json.loads(_read(path))
    except ValueError as error:
        raise BundleError(path, f"not valid JSON: {error}") from None
    version = document.get("format_version") if isinstance(document, dict) else None
    if version != FORMAT_VERSION:
        raise BundleError(path, f"format_version is {version!r}, and this qdvmd reads {FORMAT_VERSION}")
    try:
        manifest = Manifest.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise BundleError(path, f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    if manifest.sha256.get(MANIFEST_FILE) != _own_checksum(document):
        raise BundleError(path, "damaged or edited: it does not match its own checksum")
    return manifest


def _own_checksum(document: dict[str, Any]) -> str:
    others = {name: digest for name, digest in document.get("sha256", {}).items() if name != MANIFEST_FILE}
    return hashlib.sha256(json.dumps(document | {"sha256": others}, sort_keys=True).encode()).hexdigest()


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BundleError(path, f"cannot be read: {error.strerror}") from None
