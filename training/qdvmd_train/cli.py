"""`qdvmd-train`. Each command imports what it needs when it runs."""

import logging
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from qdvmd.cli.shell import Command, Program, channel_option, option, precision_option, rate_option

CWRU_URL = "https://engineering.case.edu/sites/default/files"
REPORT_FILE = "report.html"
_TRAINING_PACKAGES = ("torch", "onnx", "matplotlib", "sklearn", "tqdm")


@click.group(cls=Program)
@click.version_option(package_name="qdvmd")
def main() -> None:
    """Train a qdvmd model on your own recordings, and say how far to trust it."""
    if missing := [name for name in _TRAINING_PACKAGES if find_spec(name) is None]:
        raise click.ClickException(
            f"training needs {', '.join(missing)}. In a clone of qdvmd, run: pip install '.[train]'"
        )
    logging.basicConfig(format="%(message)s")
    logging.getLogger("qdvmd_train").setLevel(logging.INFO)


def data_options(command: Command) -> Command:
    for add in (
        option("--snapshot/--waveform", default=None, help="Whether rows stand alone; by default, detected."),
        option("--group-column", metavar="NAME", help="Rows or files with one value here stay on one side."),
        option("--label-column", "label_columns", multiple=True, metavar="NAME", help="Repeat it for flags."),
        channel_option,
        rate_option,
    ):
        command = add(command)
    return command


def _data_overrides(
    sample_rate_hz: float | None,
    channels: tuple[str, ...],
    label_columns: tuple[str, ...],
    group_column: str | None,
    snapshot: bool | None,
) -> dict[str, Any]:
    return {
        "data.rate_hz": sample_rate_hz,
        "data.channels": channels or None,
        "data.label_columns": label_columns or None,
        "data.group_column": group_column,
        "data.kind": {None: None, True: "snapshot", False: "waveform"}[snapshot],
    }


@main.command()
@click.argument("data", type=Path)
@option("--out", type=Path, required=True, metavar="DIR", help="The bundle's folder, whose name is the model's.")
@data_options
@option(
    "--window", type=click.IntRange(min=16), help="Samples in a window; by default 512, or fewer in short recordings."
)
@option("--keep-level", is_flag=True, default=None, help="Take gain and offset as evidence.")
@option("--test-group", "test_groups", multiple=True, metavar="NAME", help="Hold this group out as the test.")
@option("--steps", type=click.IntRange(min=1), help="Training steps.")
@option("--seed", type=click.IntRange(min=0))
@option("--data-root", type=Path, metavar="DIR", help="Where a recipe's data.path starts; by default beside it.")
def fit(
    data: Path,
    out: Path,
    window: int | None,
    keep_level: bool | None,
    test_groups: tuple[str, ...],
    steps: int | None,
    seed: int | None,
    data_root: Path | None,
    **reading: Any,
) -> None:
    """Make a bundle and its report from DATA: class folders, a manifest.csv, a labelled table, or a recipe."""
    from qdvmd.backends.tensorrt import prebuild
    from qdvmd.bundle.storage import check_destination, save_bundle
    from qdvmd_train import fitting
    from qdvmd_train.recipe import make_recipe
    from qdvmd_train.report import render_report
    from qdvmd_train.wording import describe_score

    overrides = {
        "input.window": window,
        "input.keep_level": keep_level,
        "split.test_groups": test_groups or None,
        "schedule.steps": steps,
        "seed": seed,
    }
    recipe = make_recipe(data, _data_overrides(**reading) | overrides, data_root)
    check_destination(out)
    result = fitting.fit(recipe, out.absolute())
    save_bundle(result.bundle, {REPORT_FILE: render_report(result).encode()})
    for name, score in result.bundle.manifest.training.scores.items():
        click.echo(f"Test, {name.replace('_', ' ')}: {describe_score(score)}")
    for engine in prebuild(out):
        click.echo(f"Built {engine}")
    click.echo(f"Read {out / REPORT_FILE}, then: qdvmd serve --engines {out}")


@main.command()
@click.argument("data", type=Path)
@option("--model", "models", multiple=True, required=True, metavar="NAME|DIR", help="Repeat it to compare.")
@data_options
@precision_option
@option("--json", "as_json", is_flag=True, help="Print one model's scores a line, as JSON.")
def evaluate(data: Path, models: tuple[str, ...], precision: Any, as_json: bool, **reading: Any) -> None:
    """Score bundles on labelled DATA through the serving pipeline. `unknown` counts as wrong."""
    import json

    from qdvmd.diagnosis import Diagnoser
    from qdvmd_train.assessment import assess
    from qdvmd_train.recipe import make_recipe

    spec = make_recipe(data, _data_overrides(**reading)).data
    for diagnoser in [Diagnoser.load(model, precision=precision) for model in models]:
        assessment = assess(diagnoser, spec)
        click.echo(json.dumps(assessment.as_json()) if as_json else assessment.as_text())


@main.group("data")
def public_data() -> None:
    """Fetch public data sets."""


@public_data.command()
@option("--out", type=Path, default=Path("data/cwru"), metavar="DIR")
@option("--url", default=CWRU_URL, help="Where <number>.mat lies.")
def cwru(out: Path, url: str) -> None:
    """The bearing records of the Case Western Reserve University Bearing Data Center."""
    from qdvmd_train.datasets.cwru import fetch_cwru

    click.echo(f"Fetched {fetch_cwru(out, url)} records to {out}")
