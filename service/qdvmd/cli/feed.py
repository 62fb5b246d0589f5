"""`qdvmd feed`."""

import click


@click.command()
def feed() -> None:
    raise NotImplementedError
