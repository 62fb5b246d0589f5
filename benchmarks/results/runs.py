"""Training and scoring, with each finished run kept on disk so that an interrupted command resumes."""

import json
from dataclasses import dataclass, replace
from functools import partial
from unittest.mock import patch

import numpy as np

from benchmarks.results.tasks import ROOT
from qdvmd import Diagnoser
from qdvmd.bundle import save_bundle
from qdvmd.bundle.schema import NO_SIGNAL, UNKNOWN
from qdvmd_train import qipo
from qdvmd_train.datasets import known, load_dataset
from qdvmd_train.evaluation import Judged, judge, score_records
from qdvmd_train.fitting import train, with_scores
from qdvmd_train.inputs import choose_window

CACHE = ROOT / "build" / "results"


@dataclass(frozen=True)
class Run:
    """One seed, with the verdicts of all its folds."""

    verdicts: dict
    facts: list

    def score(self, condition="clean"):
        truth, faults = np.array(self.verdicts[condition]).T
        return Judged([], truth, faults, np.empty(0)).score()

    def refusals(self, condition):
        return sum(fault in (UNKNOWN, NO_SIGNAL) for _, fault in self.verdicts[condition])


def run(name, task, recipe, method):
    """`method(folder, task, recipe, dataset, split)` gives the true and named faults by condition, and facts."""
    path = CACHE / f"{name}.json"
    if not path.exists():
        dataset = load_dataset(recipe.data)
        verdicts, facts = {}, []
        for number, fold in enumerate(task.folds(dataset, recipe.split, choose_window(dataset, recipe))):
            of_fold, fold_facts = method(CACHE / f"{name}-{number}", task, recipe, *fold)
            facts.append(fold_facts)
            for condition, pairs in of_fold.items():
                verdicts.setdefault(condition, []).extend(pairs)
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"verdicts": verdicts, "facts": facts}))
        print(name, {c: Run(verdicts, facts).score(c) for c in verdicts}, flush=True)
    return Run(**json.loads(path.read_text()))


def ours(folder, task, recipe, dataset, split):
    trained = train(recipe, dataset, replace(split, test=[]), folder, progress=False)
    bundle = with_scores(trained.bundle, replace(trained, split=split))
    save_bundle(bundle)
    verdicts, facts = verdicts_of(lambda precision: Diagnoser(bundle, precision=precision), task, split)
    if vmd := getattr(bundle.manifest.input, "vmd", None):
        facts |= {"k": vmd.k, "alpha": vmd.alpha}
    sizes = {"parameters": bundle.manifest.training.parameters, "bytes": len(bundle.networks["int8"])}
    return verdicts, facts | sizes


def without_gate(*arguments):
    with patch.object(qipo, "search_grid", partial(qipo.search_grid, gate=False)):
        return ours(*arguments)


def verdicts_of(diagnoser_at, task, split):
    verdicts, facts = {}, {}
    for name, condition in task.conditions.items():
        diagnoser = diagnoser_at(condition.precision)
        manifest = diagnoser.manifest
        scored = score_records(diagnoser, known(split.test), snr_db=condition.snr_db, hop=task.hop)
        judged = judge(
            scored, manifest.classes, manifest.calibration, condition.windows, may_refuse=condition.may_refuse
        )
        verdicts[name] = np.column_stack([judged.truth, judged.faults]).tolist()
        facts[f"calibration error, {name}"] = judged.calibration_error()
    return verdicts, facts
