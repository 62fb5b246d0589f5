"""`qdvmd demo`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import click

from qdvmd.cli.serve import access_for, address_options, warm_models


@click.command()
@address_options
def demo(host: str, port: int, token_file: Path | None, no_token: bool) -> None:
    """Serve four simulated machines, one of which soon fails. Nothing is kept."""
    from qdvmd.api.app import create_app
    from qdvmd.api.plant import PlantSettings
    from qdvmd.api.server import run_server
    from qdvmd.backends.runtime import Runtime
    from qdvmd.cli.demo_plant import add_simulated_machines

    access = access_for(host, token_file, no_token)
    # Neither the state nor the broker of a real service is read from the environment.
    # ONNX Runtime, because with nothing kept TensorRT would build its engines at every start.
    with TemporaryDirectory(prefix="qdvmd-demo-") as state, warm_models(None, Runtime("onnx")) as models:
        app = create_app(models, access, PlantSettings(state=Path(state)))
        add_simulated_machines(app, access)
        run_server(app, host, port)
