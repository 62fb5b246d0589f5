"""`qdvmd engine`."""

import click


@click.command()
def engine() -> None:
    raise NotImplementedError
