"""`qdvmd`. Each command imports what it needs when it runs, so that `--help` is instant."""

import click

from qdvmd.cli.diagnose import diagnose
from qdvmd.cli.requests import simulate, to_json
from qdvmd.cli.serve import serve
from qdvmd.cli.shell import Program


@click.group(cls=Program, commands=[serve, diagnose, simulate, to_json])
@click.version_option(package_name="qdvmd")
def main() -> None:
    """Say what is wrong with a machine, from its vibration or its currents."""
