"""`qdvmd serve`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qdvmd.cli.shell import option, precision_option

if TYPE_CHECKING:
    from qdvmd.bundle.schema import Precision


@click.command()
@option("--engines", type=Path, metavar="DIR", help="A bundle, or a folder of them, in place of the shipped ones.")
@option("--host", default="127.0.0.1", help="The address to listen on.")
@option("--port", type=click.IntRange(0, 65535), default=8000)
@precision_option
def serve(engines: Path | None, host: str, port: int, precision: "Precision | None") -> None:
    """Serve diagnosis over HTTP."""
    import uvicorn

    from qdvmd.api.app import create_app
    from qdvmd.api.models import Models

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.info("Checking and warming the models; the first start also compiles")
    app = create_app(Models(engines, precision))
    # A log line for each request would cost more than its diagnosis. The metrics count them.
    uvicorn.run(app, host=host, port=port, log_config=None, access_log=False, proxy_headers=False)
