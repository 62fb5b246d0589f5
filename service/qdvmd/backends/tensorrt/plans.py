"""Engine files, which TensorRT calls plans. A name says what one fits, and a checksum that it is whole."""

import hashlib
import logging
import os
import re
import uuid
from contextlib import suppress
from pathlib import Path

from qdvmd.backends.tensorrt.client import Gpu
from qdvmd.bundle import Bundle
from qdvmd.bundle.schema import Precision

logger = logging.getLogger(__name__)

FOLDER = "tensorrt"
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def plan_name(bundle: Bundle, gpu: Gpu, precision: Precision) -> str:
    """Every Orin has the same name and capability, so the count of multiprocessors is part of it."""
    model = re.sub(r"[^a-z0-9]+", "-", gpu.name.lower()).strip("-")
    device = f"{model}-sm{gpu.capability}x{gpu.multiprocessors}-{gpu.architecture}"
    return f"{bundle.hash}-{device}-trt{gpu.tensorrt}-{precision}.engine"


def read_plan(path: Path) -> bytes | None:
    """None unless it is whole and was written under this name: TensorRT may crash on anything else."""
    try:
        content = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        logger.warning("%s cannot be read: %s", path, error.strerror)
        return None
    checksum, plan = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    if checksum != _checksum(path, plan):
        logger.warning("%s is damaged, or was built for another model or machine", path)
        return None
    return plan


def write_plan(path: Path, plan: bytes) -> None:
    """A power cut leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with partial.open("wb") as file:
            file.write(_checksum(path, plan) + plan)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        for leftover in path.parent.glob(f".{path.name}.*"):  # ours, and those of writers that were killed
            with suppress(OSError):
                leftover.unlink()


def remove_outdated(bundle: Bundle) -> None:
    """The bundle's prebuilt engines of an earlier training. Those for other boards stay."""
    for path in (bundle.folder / FOLDER).glob(f"{'[0-9a-f]' * len(bundle.hash)}-*-trt*.engine"):
        if not path.name.startswith(bundle.hash):
            path.unlink()


def _checksum(path: Path, plan: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + plan).digest()
