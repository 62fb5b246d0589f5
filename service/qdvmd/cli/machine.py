"""What `doctor`, `bench` and `engine` share: a description of this machine, tables, and a visible log."""

import logging
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from qdvmd.backends.tensorrt.client import Worker

_PACKAGES = ("qdvmd", "onnxruntime", "numba", "numpy")


def print_machine(worker: "Worker | None") -> None:
    from qdvmd.backends.tensorrt import host
    from qdvmd.dsp.cores import usable_cores

    facts = {
        "Board": host.board(),
        "JetPack": host.jetpack(),
        "System": f"{platform.platform()}, {usable_cores()} cores",
        "Python": ", ".join([platform.python_version(), *(f"{name} {version(name)}" for name in _PACKAGES)]),
    }
    if worker:
        gpu = worker.start()
        facts["GPU"] = f"{gpu.name}, compute capability {gpu.capability}, runs {', '.join(gpu.precisions)}"
        facts["TensorRT"] = f"{gpu.tensorrt}, CUDA {gpu.cuda}, on Python {gpu.python} ({worker.python})"
    for name, fact in facts.items():
        click.echo(f"{name + ':':10}{fact or 'not a Jetson, or hidden by the container'}")


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Aligned, and valid Markdown."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    click.echo()
    for row in (header, ["-" * width for width in widths], *rows):
        click.echo(f"| {' | '.join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))} |")


@contextmanager
def progress_on_stderr() -> Iterator[None]:
    """A build takes minutes, and only TensorRT's own messages say why one failed."""
    logger, handler = logging.getLogger("qdvmd.backends"), logging.StreamHandler()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
