"""`qdvmd engine`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qdvmd.cli.machine import progress_on_stderr
from qdvmd.cli.shell import engines_option, option
from qdvmd.errors import QdvmdError

if TYPE_CHECKING:
    from qdvmd.bundle.schema import Precision


@click.group()
def engine() -> None:
    """Prebuild TensorRT engines."""


@engine.command()
@click.argument("models", nargs=-1, metavar="[NAME|DIR]...")
@engines_option
@option(
    "--precision",
    type=click.Choice(["float32", "float16", "int8"]),
    help="By default, the narrowest that this GPU has and that passes the checks.",
)
def build(models: tuple[str, ...], engines: Path | None, precision: "Precision | None") -> None:
    """Build and check an engine for this GPU, and write it into each bundle (by default, all of them).

    It loads only on the same kind of GPU with the same TensorRT: build a Jetson's engine on that Jetson.
    """
    from qdvmd.backends.tensorrt import own_worker
    from qdvmd.backends.tensorrt.engines import Engines
    from qdvmd.bundle import find_bundle, find_bundles, load_bundle
    from qdvmd.diagnosis import Diagnoser

    known = find_bundles(engines)
    folders = [known.get(model) or find_bundle(model) for model in models or known]
    failed = False
    with progress_on_stderr(), own_worker() as worker:
        for folder in folders:
            try:
                bundle = load_bundle(folder)
                source = Engines(worker, bundle, precision)
                built = source.open(Diagnoser(bundle).check_inputs, rebuild=True)
                built.unload()
                click.echo(source.save_in_bundle(built.plan, built.precision))
            except QdvmdError as error:
                click.echo(f"Error: {error}", err=True)
                failed = True
    sys.exit(int(failed))
