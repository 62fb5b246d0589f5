"""The report's figures. Each function draws on the axes that it is given."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from sklearn.metrics import auc, average_precision_score, precision_recall_curve, roc_curve

from qdvmd.bundle.schema import NO_SIGNAL, UNKNOWN, Precision
from qdvmd.dsp.samples import Float64s
from qdvmd_train.evaluation import Judged
from qdvmd_train.learning import Epoch
from qdvmd_train.report.measurements import SNRS_DB, ModeView

_MEAN_STEPS = 10
_MOST_IN_A_LEGEND = 14
_MOST_NUMBERED_ROWS = 20
_CALIBRATION_EDGES = (0, 0.5, 0.7, 0.8, 0.9, 0.97, 0.995, 1)


def confusion(axes: Axes, judged: Judged) -> None:
    outcomes = [*judged.classes, UNKNOWN, *([NO_SIGNAL] if NO_SIGNAL in judged.faults else [])]
    truths = [name for name in judged.classes if name in judged.truth]
    counts = np.array([[np.sum(judged.faults[judged.truth == t] == o) for o in outcomes] for t in truths])
    _heat_map(axes, counts / counts.sum(axis=1, keepdims=True), np.where(counts, counts.astype(str), ""))
    axes.set_xticks(range(len(outcomes)), outcomes, rotation=45, ha="right")
    axes.set_yticks(range(len(truths)), truths)
    axes.set(xlabel="Verdict", ylabel="Truth")


def roc(axes: Axes, judged: Judged) -> None:
    curves = {}
    for name, (is_class, scores) in _one_against_the_rest(judged).items():
        false_rate, true_rate, _ = roc_curve(is_class, scores)
        curves[f"{name} ({auc(false_rate, true_rate):.3f})"] = false_rate, true_rate
    _curves(axes, curves, "False positive rate", "True positive rate")


def precision_recall(axes: Axes, judged: Judged) -> None:
    curves = {}
    for name, (is_class, scores) in _one_against_the_rest(judged).items():
        precision, recall, _ = precision_recall_curve(is_class, scores, drop_intermediate=True)
        curves[f"{name} ({average_precision_score(is_class, scores):.3f})"] = recall, precision
    _curves(axes, curves, "Recall", "Precision")


def calibration(axes: Axes, verdicts: Mapping[str, Judged]) -> None:
    axes.plot([0, 1], [0, 1], ":", color="grey", label="perfect")
    for (name, judged), marker in zip(verdicts.items(), "os", strict=False):
        confidence, right = judged.probabilities[judged.named].max(axis=1), judged.right[judged.named]
        bins = np.digitize(confidence, _CALIBRATION_EDGES[1:-1])
        members = [bins == number for number in np.unique(bins)]
        points = [confidence[m].mean() for m in members], [right[m].mean() for m in members]
        sizes = [15 + 200 * np.sqrt(m.mean()) for m in members]
        label = f"{name}: mean gap {judged.calibration_error():.1%}"
        axes.scatter(*points, sizes, marker=marker, alpha=0.7, label=label)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    _in_percent(axes, "Confidence", "Right")


def noise(axes: Axes, in_noise: Mapping[int, Sequence[Judged]]) -> None:
    for windows, sweep in in_noise.items():
        label = "right, one window" if windows == 1 else f"right, {windows} pooled"
        axes.plot(SNRS_DB, [judged.right.mean() for judged in sweep], "o-", label=label)
    wrong = [np.mean(judged.named & ~judged.right) for judged in in_noise[1]]
    axes.plot(SNRS_DB, wrong, "x--", color="firebrick", label="a wrong class, one window")
    _in_percent(axes, "Signal to added white noise (dB)", "Verdicts")


def float_against_int8(axes: Axes, windows: Mapping[Precision, Judged]) -> None:
    exact, quantised = windows["float32"], windows["int8"]
    shown = np.flatnonzero(exact.named & quantised.named)[:: 1 + len(exact.truth) // 2000]
    leading = exact.probabilities[shown].argmax(axis=1)
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.plot(*(judged.probabilities[shown, leading] for judged in (exact, quantised)), ".", rasterized=True)
    axes.set(xlabel="Probability of the leading class, float", ylabel="The same, INT8")


def latency(axes: Axes, latencies_s: Mapping[Precision, Sequence[float]]) -> None:
    edges_us = np.linspace(0, 3e6 * max(map(np.median, latencies_s.values())), 50).tolist()
    for precision, seconds in latencies_s.items():
        label = f"{precision}: median {np.median(seconds) * 1e6:.0f} µs"
        axes.hist(np.array(seconds) * 1e6, edges_us, alpha=0.6, label=label)
    axes.set(xlabel="One window to a verdict (µs)", ylabel="Windows")
    axes.legend()


def learning_curve(axes: Axes, history: Sequence[Epoch], measure: str) -> None:
    for part, style in (("train", "-"), ("validation", "--")):
        values = [getattr(epoch, f"{part}_{measure}") for epoch in history]
        axes.plot(range(1, len(history) + 1), values, style, label=part)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Epoch", ylabel=measure.capitalize())
    axes.legend()


def search_curve(axes: Axes, values: Float64s, name: str) -> None:
    steps = range(1, len(values) + 1)
    axes.plot(steps, values, "o", label=name.lower())
    means = [values[max(step - _MEAN_STEPS, 0) : step].mean() for step in steps]
    axes.plot(steps, means, label=f"{_MEAN_STEPS}-step mean")
    axes.set(xlabel="Step", ylabel=name)
    axes.legend()


def probability_evolution(axes: Axes, probabilities: Float64s, values: Sequence[float], name: str) -> None:
    steps = np.arange(1, len(probabilities) + 1)
    _curves(
        axes,
        {f"{name} {v:g}": (steps, p) for v, p in zip(values, probabilities.T, strict=True)},
        "Step",
        "Probability",
    )


def mode_energy(axes: Axes, modes: ModeView, classes: Sequence[str]) -> None:
    shares = modes.energy_shares
    _heat_map(axes, shares, np.char.mod("%.0f", 100 * shares))
    axes.set_xticks(range(shares.shape[1]), [*map(str, range(1, shares.shape[1])), "rest"])
    axes.set_yticks(range(len(classes)), classes)
    axes.set(xlabel="Mode, from the highest centre frequency")


def reconstruction(axes: Axes, modes: ModeView) -> None:
    axes.plot(modes.window, color="silver", linewidth=2, label="window")
    axes.plot(modes.reconstruction, linewidth=0.7, label="sum of its modes")
    axes.set(xlabel="Sample", ylabel="Standard deviations")
    axes.legend(loc="upper right")


def _one_against_the_rest(judged: Judged) -> dict[str, tuple[np.ndarray, Float64s]]:
    """A refused window scores nothing for any class."""
    scores = judged.probabilities * judged.named[:, None]
    members = {name: (judged.truth == name, scores[:, index]) for index, name in enumerate(judged.classes)}
    return {name: pair for name, pair in members.items() if 0 < pair[0].sum() < len(scores)}


def _curves(axes: Axes, curves: Mapping[str, tuple[np.ndarray, np.ndarray]], x_label: str, y_label: str) -> None:
    lines = [axes.plot(*curve, "-" if number < 10 else "--")[0] for number, curve in enumerate(curves.values())]
    axes.set(xlabel=x_label, ylabel=y_label)
    if 0 < len(curves) <= _MOST_IN_A_LEGEND:
        axes.legend(lines, list(curves), fontsize="small")


def _heat_map(axes: Axes, shares: Float64s, texts: np.ndarray) -> None:
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    axes.grid(False)
    if len(shares) <= _MOST_NUMBERED_ROWS:
        for (row, column), text in np.ndenumerate(texts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, str(text), ha="center", va="center", color=colour, fontsize="small")


def _in_percent(axes: Axes, x_label: str, y_label: str) -> None:
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel=x_label, ylabel=y_label, ylim=(-0.05, 1.07))
    axes.legend()
