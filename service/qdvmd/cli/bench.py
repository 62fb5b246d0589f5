"""`qdvmd bench`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qdvmd.cli.machine import print_machine, print_table, progress_on_stderr
from qdvmd.cli.shell import backend_option, option, precision_option, state_option

if TYPE_CHECKING:
    from qdvmd.backends.runtime import BackendChoice
    from qdvmd.bundle.schema import Precision


@click.command()
@option("--model", default="bearing", metavar="NAME|DIR", help="A shipped model, or a bundle's folder.")
@backend_option
@precision_option
@state_option
@option("--seconds", type=click.FloatRange(0.01, 600), default=2.0, help="How long to time each back end.")
def bench(model: str, backend: "BackendChoice", precision: "Precision | None", state: Path, seconds: float) -> None:
    """Time the diagnosis of one window on this machine, from samples to verdict, on each back end."""
    from qdvmd.backends import BackendError
    from qdvmd.backends.survey import Failed, survey
    from qdvmd.backends.tensorrt import own_worker
    from qdvmd.cli import latency
    from qdvmd.diagnosis import Diagnoser

    diagnoser = Diagnoser.load(model, precision=precision)
    diagnoser.warm_up()
    worker, timings = None, []

    def note(problem: str, *, of_gpu: bool) -> None:
        if of_gpu and backend == "tensorrt":
            raise BackendError(problem)
        click.echo(f"Not timed: {problem.splitlines()[0]}", err=True)

    with progress_on_stderr(), ExitStack() as stack:
        try:
            worker = None if backend == "onnx" else stack.enter_context(own_worker())
        except BackendError as error:
            note(str(error), of_gpu=True)
        print_machine(worker)
        for result in survey(diagnoser.bundle, diagnoser.check_inputs, precision, worker, state):
            if isinstance(result, Failed):
                note(result.problem, of_gpu=result.name == "tensorrt")
            else:
                diagnoser.backend = result.backend
                timings.append(latency.measure(diagnoser, seconds))
    print_table(latency.HEADER, [timing.row() for timing in timings])
    for timing in timings:
        click.echo(f"\n{diagnoser.name} on {timing.label}, {len(timing.totals_us):,} windows:")
        click.echo("\n".join(latency.histogram(timing.totals_us)))
