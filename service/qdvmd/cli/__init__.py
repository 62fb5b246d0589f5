"""`qdvmd`. Each command imports what it needs when it runs, so that `--help` is instant."""

import click

from qdvmd.cli.bench import bench
from qdvmd.cli.demo import demo
from qdvmd.cli.diagnose import diagnose
from qdvmd.cli.doctor import doctor
from qdvmd.cli.engine import engine
from qdvmd.cli.feed import feed
from qdvmd.cli.requests import simulate, to_json
from qdvmd.cli.serve import serve
from qdvmd.cli.shell import Program


@click.group(cls=Program, commands=[serve, demo, diagnose, feed, simulate, to_json, engine, doctor, bench])
@click.version_option(package_name="qdvmd")
def main() -> None:
    """Say what is wrong with a machine, from its vibration or its currents."""
