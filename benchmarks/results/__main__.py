import sys
from pathlib import Path

from benchmarks.results import foreign
from benchmarks.results.baselines import CLASSICS, NETWORKS
from benchmarks.results.runs import ours, run, without_gate
from benchmarks.results.tasks import COMPARISONS, TASKS
from benchmarks.tables import publish

PAGE = "results.md"
SEEDS = (0, 1, 2)
ABLATIONS = {
    # One mode so wide that it is the signal.
    "Ours, raw signal in place of modes": (ours, {"vmd.k": 1, "vmd.alpha": 1e-3}),
    "Ours, K 6 and alpha 4000 fixed": (ours, {"vmd.k": 6, "vmd.alpha": 4000}),
    "Ours, QIPO without its gate": (without_gate, {}),
}

# Task, condition, what it is, target.
ACCURACIES = (
    ("bearing", "clean", "Time split, clean, one window", "99.5%"),
    ("bearing", "int8", "The same, INT8", "within 0.1"),
    ("bearing", "clean, four", "Clean, four pooled", "one error"),
    ("bearing", "0 dB", "0 dB, one window", "95%"),
    ("bearing", "0 dB, int8", "The same, INT8", ""),
    ("bearing", "-6 dB", "-6 dB, one window", "90%"),
    ("bearing", "-6 dB, unknown off", "The same, `unknown` off", ""),
    ("bearing", "-6 dB, four", "-6 dB, four pooled", "99.65%"),
    ("bearing", "-6 dB, four, unknown off", "The same, `unknown` off", ""),
    ("loads", "four", "Trained at one of 1, 2, 3 hp, tested at the others, four pooled", "98.5%"),
    ("loads", "four, unknown off", "The same, `unknown` off", ""),
    ("paper", "clean", "The paper's protocol, network and schedule", "one error"),
)
F1_SCORES = (
    ("diameters", "second", "CWRU, location on a diameter left out, one second", "0.85"),
    ("diameters", "second, unknown off", "The same, `unknown` off", ""),
    ("hit", "whole", "`hit`, `fit`'s defaults, each speed left out, whole files", ""),
    ("hit", "one", "The same, one window", ""),
    ("line3", "clean", "`line`, three classes, time split", "0.9966"),
    ("line", "clean", "`line`, five classes, time split", "0.97; 17 KB"),
    ("drivetrain", "clean", "`drivetrain`, the published split", "0.992; 9 KB"),
    ("drivetrain", "int8", "The same, INT8", ""),
    ("motor", "clean", "`motor`, each repetition left out", "over 0.904"),
    ("grid", "clean", "`grid`, five contiguous folds", "over 0.895"),
    ("inverter", "clean", "Inverter, all channels, time split", "a forest: 0.937"),
    ("inverter_currents", "clean", "Inverter, currents alone", "a forest: 0.770"),
)


def seeded_runs(data, name):
    return [run(f"{name}-seed{seed}", TASKS[name], TASKS[name].make_recipe(data, seed), ours) for seed in SEEDS]


def score_rows(data, entries, headline):
    for name, condition, title, target in entries:
        runs = seeded_runs(data, name)
        scores = [of_seed.score(condition) for of_seed in runs]
        errors = f"{', '.join(str(score.errors) for score in scores)} of {scores[0].total}"
        refused = sum(of_seed.refusals(condition) for of_seed in runs)
        size_kb = max(facts["bytes"] for of_seed in runs for facts in of_seed.facts) / 1000
        yield title, f"**{headline(scores)}**", target, errors, refused, f"{size_kb:.1f}"


def accuracy(scores):
    return f"{1 - sum(score.errors for score in scores) / sum(score.total for score in scores):.2%}"


def mean_f1(scores):
    return f"{sum(score.macro_f1 for score in scores) / len(scores):.4f}"


def comparison_rows(data):
    methods = {"Ours": (ours, {})} | ABLATIONS | {name: (fit, {}) for name, fit in (NETWORKS | CLASSICS).items()}
    for title, (method, overrides) in methods.items():
        cells = [title]
        for name, task in COMPARISONS.items():
            if name == "drivetrain" and (title in ABLATIONS or title in NETWORKS):  # a row has no time axis
                cells.append("")
                continue
            result = run(f"{name}-{title}", task, task.make_recipe(data, 0, **overrides), method)
            scores = map(result.score, task.conditions)
            cells += [f"{score.macro_f1:.3f} ({score.errors}/{score.total})" for score in scores]
        yield cells


def main(data):
    columns = "Target", "Errors, by seed", "Of all those, no class", "INT8 KB"
    publish(PAGE, "bearing", ("CWRU", "Accuracy", *columns), score_rows(data, ACCURACIES, accuracy))
    publish(PAGE, "domains", ("", "Macro-F1", *columns), score_rows(data, F1_SCORES, mean_f1))
    by_source = foreign.outcomes_by_source(data).items()
    rows = [(source, *(counts[outcome] for outcome in foreign.OUTCOMES)) for source, counts in by_source]
    publish(PAGE, "foreign", ("Seconds of", *foreign.OUTCOMES), rows)
    facts = seeded_runs(data, "bearing")[0].facts[0]
    conditions = ("clean", "0 dB", "-6 dB", "clean, four", "-6 dB, four")
    gaps = [f"{facts[f'calibration error, {name}']:.2%}" for name in conditions]
    publish(PAGE, "calibration", conditions, [gaps])
    heads = [
        f"{name}, {condition}".removesuffix(", clean")
        for name, task in COMPARISONS.items()
        for condition in task.conditions
    ]
    publish(PAGE, "comparison", ("", *heads), comparison_rows(data))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
