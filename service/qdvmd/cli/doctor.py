"""`qdvmd doctor`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from qdvmd.cli.machine import print_machine, print_table, progress_on_stderr
from qdvmd.cli.shell import backend_option, engines_option, precision_option, state_option
from qdvmd.errors import BundleError

if TYPE_CHECKING:
    from qdvmd.backends.runtime import BackendChoice
    from qdvmd.backends.tensorrt.client import Worker
    from qdvmd.bundle.schema import Precision

_HEADER = ("model", "back end", "precision", "check", "off by", "limit", "network, one window")


class _Finding(NamedTuple):
    model: str
    backend: str
    precision: str
    figures: tuple[str, str, str] = ("-", "-", "-")
    problem: str | None = None

    @property
    def row(self) -> tuple[str, ...]:
        return (self.model, self.backend, self.precision, "FAIL" if self.problem else "pass", *self.figures)


@click.command()
@engines_option
@backend_option
@precision_option
@state_option
def doctor(engines: Path | None, backend: "BackendChoice", precision: "Precision | None", state: Path) -> None:
    """Check every model on every back end of this machine, and say how to mend what fails.

    The exit status is 0 only if `qdvmd serve` would run every model with the same options.
    """
    from qdvmd.backends import BackendError
    from qdvmd.backends.tensorrt import own_worker
    from qdvmd.bundle import find_bundles

    folders = find_bundles(engines)
    worker, problems = None, []
    with progress_on_stderr(), ExitStack() as stack:
        try:
            worker = None if backend == "onnx" else stack.enter_context(own_worker())
        except BackendError as error:
            problems.append(str(error))
        print_machine(worker)
        findings = [found for folder in folders.values() for found in _examine(folder, precision, worker, state)]
    print_table(_HEADER, [finding.row for finding in findings])
    for problem in [*problems, *(finding.problem for finding in findings if finding.problem)]:
        click.echo(f"\n{problem}")

    passed = {(finding.model, finding.backend) for finding in findings if not finding.problem}
    needed = ("onnx", "tensorrt") if backend == "tensorrt" else ("onnx",)
    click.echo()
    if failing := [name for name in folders if any((name, each) not in passed for each in needed)]:
        raise click.ClickException(f"--backend {backend} does not work for {', '.join(failing)}.")
    has_gpu = any(name == "tensorrt" for _, name in passed)
    click.echo(f"--backend {backend} works{'' if has_gpu else ', on the CPU'}.")


def _examine(folder: Path, precision: "Precision | None", worker: "Worker | None", state: Path) -> list[_Finding]:
    from qdvmd.backends.selection import window_latency_s
    from qdvmd.backends.survey import Failed, survey
    from qdvmd.bundle import load_bundle
    from qdvmd.diagnosis import Diagnoser

    try:
        bundle = load_bundle(folder)
        check_inputs = Diagnoser(bundle, precision=precision).check_inputs
    except BundleError as error:
        return [_Finding(folder.name, "onnx", precision or "-", problem=str(error))]
    findings = []
    for result in survey(bundle, check_inputs, precision, worker, state):
        if isinstance(result, Failed):
            findings.append(_Finding(bundle.name, result.name, result.precision or "-", problem=result.problem))
        else:
            backend = result.backend
            limit = bundle.manifest.check_tolerances[backend.precision]
            latency = f"{window_latency_s(backend, check_inputs) * 1e6:.0f} us"
            figures = (f"{result.deviation:.2g}", f"{limit:.2g}", latency)
            findings.append(_Finding(bundle.name, backend.name, backend.precision, figures))
    return findings
