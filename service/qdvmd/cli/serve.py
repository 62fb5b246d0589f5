"""`qdvmd serve`."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qdvmd.cli.plant_options import plant_options, plant_settings
from qdvmd.cli.shell import (
    Command,
    backend_option,
    engines_option,
    option,
    precision_option,
    read_token,
    state_option,
    token_option,
)

if TYPE_CHECKING:
    from qdvmd.api.access import Access
    from qdvmd.api.models import Models
    from qdvmd.backends.runtime import BackendChoice, Runtime
    from qdvmd.bundle.schema import Precision


def address_options(command: Command) -> Command:
    for add in (
        option("--no-token", is_flag=True, help="Let anyone who can reach --host call the service."),
        token_option,
        option("--port", type=click.IntRange(0, 65535), default=8000),
        option("--host", default="127.0.0.1", help="The address to listen on. Any but loopback needs a token."),
    ):
        command = add(command)
    return command


@click.command()
@engines_option
@address_options
@backend_option
@precision_option
@state_option
@plant_options
def serve(
    engines: Path | None,
    host: str,
    port: int,
    token_file: Path | None,
    no_token: bool,
    backend: "BackendChoice",
    precision: "Precision | None",
    state: Path,
    **monitoring: Any,
) -> None:
    """Serve diagnosis over HTTP."""
    from qdvmd.api.app import create_app
    from qdvmd.api.server import run_server
    from qdvmd.backends.runtime import Runtime

    access = access_for(host, token_file, no_token)
    plant = plant_settings(state, **monitoring)
    with warm_models(engines, Runtime(backend, precision, state)) as models:
        run_server(create_app(models, access, plant), host, port)


def access_for(host: str, token_file: Path | None, no_token: bool) -> "Access":
    from qdvmd.api.access import Access

    return Access.for_address(host, read_token(token_file), allow_no_token=no_token)


@contextmanager
def warm_models(engines: Path | None, runtime: "Runtime") -> Iterator["Models"]:
    from qdvmd.api.models import Models
    from qdvmd.diagnosis import physical

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.info("Checking and warming the models; the first start also compiles")
    with closing(runtime):
        models = Models(engines, runtime)
        physical.warm_up()
        yield models
