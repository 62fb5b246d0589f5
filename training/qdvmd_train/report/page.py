"""The report's text, and its figures set into it."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from qdvmd.bundle.schema import WaveformInput
from qdvmd_train.evaluation import Judged
from qdvmd_train.fitting import POOLED_WINDOWS, Fit
from qdvmd_train.report import figures
from qdvmd_train.report.measurements import Measurements, measure

_STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "grid.alpha": 0.3,
    "svg.fonttype": "none",  # the browser has glyphs for every language
    "text.parse_math": False,  # a label is the user's text
}
_WEAK_RECALL = 0.9


def render_report(fit: Fit) -> str:
    measured = measure(fit.tested)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|constrained_layout")
        sections = {
            "Errors": _error_figures(measured),
            "On the device": _device_figures(measured),
            "Training": _training_figures(fit),
            "Decomposition": _decomposition_figures(fit, measured),
        }
        drawn = {title: "".join(section) for title, section in sections.items()}
    return Template((files(__package__) / "template.html").read_text("utf-8")).substitute(
        name=escape(fit.bundle.name),
        description=escape(fit.recipe.description),
        held_out=measured.held_out,
        split=escape(fit.bundle.manifest.training.split),
        cautions="".join(f"<li>{escape(text)}</li>" for text in _cautions(fit, measured)),
        scores=_score_table(measured),
        facts=_table(None, _facts(fit)),
        figures="".join(f"<h2>{title}</h2><div class=figures>{html}</div>" for title, html in drawn.items() if html),
    )


def _cautions(fit: Fit, measured: Measurements) -> Iterator[str]:
    yield from (*fit.tested.split.warnings, *fit.dataset.notes)
    judged = measured.windows["float32"]
    for name in judged.classes:
        right = judged.right[judged.truth == name]
        if not len(right):
            yield f"No {name} was held out, so nothing here says whether the model finds it."
        elif right.mean() < _WEAK_RECALL:
            yield f"Only {right.sum()} of {len(right)} held-out windows of {name} were named rightly."
    if fit.refitted:
        yield "Scores and figures are of the model that had not seen the test. The bundle was then trained on it too."
    yield "The scores hold for this machine, sensor and mounting, at the speeds and loads recorded."


def _score_table(measured: Measurements) -> str:
    verdicts = {"One window": measured.windows["float32"], "One window, INT8": measured.windows["int8"]}
    if measured.pooled:
        verdicts[f"{POOLED_WINDOWS} windows pooled"] = measured.pooled

    def row(name: str, judged: Judged) -> list[object]:
        wrong, refused = np.sum(judged.named & ~judged.right), np.sum(~judged.named)
        return [
            name,
            f"{judged.right.mean():.2%}",
            wrong,
            refused,
            len(judged.truth),
            f"{judged.score().macro_f1:.4f}",
        ]

    heads = ("", "Right", "A wrong class", "No class", "Verdicts", "Macro-F1")
    return _table(heads, (row(name, judged) for name, judged in verdicts.items()))


def _facts(fit: Fit) -> Iterator[tuple[str, str]]:
    manifest = fit.bundle.manifest
    model_input = manifest.input
    yield "Trained on", manifest.training.trained_on
    yield "Classes", ", ".join(manifest.classes)
    yield "Channels", ", ".join(model_input.channels)
    if isinstance(model_input, WaveformInput):
        band = f"{model_input.sample_rate_hz:g} Hz, up to {model_input.lowpass_hz:g} Hz"
        yield "Window", f"{model_input.window_samples} samples at {band}"
        yield "Gain and offset", "evidence" if model_input.keep_level else "ignored"
        yield "VMD", f"K {model_input.vmd.k}, alpha {model_input.vmd.alpha:g}"
    size_kb = len(fit.bundle.networks["int8"]) / 1000
    yield "Network", f"{manifest.training.parameters} parameters; {size_kb:.1f} KB as INT8 ONNX"
    yield "Seed", str(manifest.training.seed)


def _error_figures(measured: Measurements) -> Iterator[str]:
    judged = measured.windows["float32"]
    yield _figure("Confusion matrix, in windows.", figures.confusion, judged)
    verdicts = {"one window": judged} | ({f"{POOLED_WINDOWS} pooled": measured.pooled} if measured.pooled else {})
    yield _figure(
        "Calibration. Below the line it is too sure; a larger mark is more verdicts.",
        figures.calibration,
        verdicts,
    )
    if measured.in_noise:
        yield _figure("Accuracy against noise. The remainder is unknown.", figures.noise, measured.in_noise)
    yield _figure("ROC of each class against the rest, with its area.", figures.roc, judged)
    yield _figure("Precision-recall, with average precision.", figures.precision_recall, judged)


def _device_figures(measured: Measurements) -> Iterator[str]:
    exact, quantised = measured.windows["float32"], measured.windows["int8"]
    differing = f"{np.sum(exact.faults != quantised.faults)} of {len(exact.faults)} verdicts differ"
    yield _figure(f"Float against INT8: {differing}.", figures.float_against_int8, measured.windows)
    yield _figure(
        "Latency on the training machine; qdvmd bench gives the device's.",
        figures.latency,
        measured.latencies_s,
    )


def _training_figures(fit: Fit) -> Iterator[str]:
    for name in ("loss", "accuracy"):
        caption = f"{name.capitalize()}, on windows with training's noise and decoys."
        yield _figure(caption, figures.learning_curve, fit.tested.history, name)


def _decomposition_figures(fit: Fit, measured: Measurements) -> Iterator[str]:
    if search := fit.tested.search:
        yield _figure(
            f"QIPO's reward. It chose K {search.k}, alpha {search.alpha:g}.",
            figures.search_curve,
            search.rewards,
            "Reward",
        )
        yield _figure(
            "QIPO's energy: less means narrower modes that leave less out.",
            figures.search_curve,
            search.energies,
            "Energy",
        )
        for name, probabilities, values in (
            ("K", search.k_probabilities, search.k_values),
            ("alpha", search.alpha_probabilities, search.alpha_values),
        ):
            yield _figure(
                f"Probability evolution of {name}.",
                figures.probability_evolution,
                probabilities,
                values,
                name,
            )
    if modes := measured.modes:
        yield _figure("Energy heat map: percent by class and mode.", figures.mode_energy, modes, fit.dataset.classes)
        caption = (
            f"Reconstruction of a typical window. Mean squared error {modes.mean_squared_error:.4f} of its variance."
        )
        yield _figure(caption, figures.reconstruction, modes)


def _figure(caption: str, draw: Callable[..., None], *arguments: object) -> str:
    figure, svg = Figure((5.4, 3.9), layout="constrained"), io.BytesIO()
    draw(figure.add_subplot(), *arguments)
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return f'<figure><img alt="{escape(caption)}" src="{source}"><figcaption>{escape(caption)}</figcaption></figure>'


def _table(heads: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> str:
    html = "<tr>" + "".join(f"<th>{head}</th>" for head in heads) if heads else ""
    for name, *cells in rows:
        html += f"<tr><th>{escape(str(name))}</th>" + "".join(f"<td>{escape(str(cell))}</td>" for cell in cells)
    return f"<table>{html}</table>"
