"""From a recipe to a bundle."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import torch

from qdvmd.bundle import Bundle
from qdvmd.bundle.schema import Manifest, Precision, Provenance, WaveformInput
from qdvmd.diagnosis import Diagnoser
from qdvmd.diagnosis.front_end import FrontEnd
from qdvmd_train.calibration import UNCALIBRATED, calibrate
from qdvmd_train.checks import make_checks
from qdvmd_train.datasets import Dataset, Split, known, load_dataset, split_dataset
from qdvmd_train.evaluation import Scored, judge, score_records
from qdvmd_train.export import export_float, export_int8
from qdvmd_train.inputs import DEFAULT_WINDOW, choose_input, choose_window, fit_feature_scaling
from qdvmd_train.learning import Batch, Epoch, learn
from qdvmd_train.networks import Shape, build_network, count_parameters
from qdvmd_train.qipo import Search
from qdvmd_train.recipe import Recipe
from qdvmd_train.sampling import Sampler

logger = logging.getLogger(__name__)

POOLED_WINDOWS = 4
_VALIDATION_BATCHES = 8
_INT8_BATCHES = 16
_MOST_DOUBT = 0.9


@dataclass(frozen=True, eq=False)
class Trained:
    """A model that has not seen `split.test`."""

    bundle: Bundle
    split: Split
    history: list[Epoch]
    search: Search | None

    @cached_property
    def test_evidence(self) -> dict[Precision, list[Scored]]:
        records = known(self.split.test)
        return {
            precision: score_records(Diagnoser(self.bundle, precision=precision), records)
            for precision in self.bundle.networks
        }


@dataclass(frozen=True, eq=False)
class Fit:
    recipe: Recipe
    dataset: Dataset
    tested: Trained
    bundle: Bundle
    """The one to serve, with `tested`'s scores: that same model, or one trained again on every recording."""
    refitted: bool


def fit(recipe: Recipe, folder: Path, *, progress: bool = True) -> Fit:
    """Nothing is written: `save_bundle` does that."""
    dataset = load_dataset(recipe.data, progress=progress)
    logger.info("Classes: %s. Channels: %s.", ", ".join(dataset.classes), ", ".join(dataset.channel_names))
    window = choose_window(dataset, recipe)
    if 1 < window < DEFAULT_WINDOW and not recipe.input.window:
        dataset.notes.append(f"The window is only {window} samples, because a class's recordings are short.")
    _warn(dataset.notes)
    split = split_dataset(dataset, recipe.split, window)
    logger.info("%s", split.description)
    _warn(split.warnings)
    tested = final = train(recipe, dataset, split, folder, progress=progress)

    remark = ""
    refitted = recipe.schedule.refit and split.by == "group" and bool(split.test)
    if refitted:
        logger.info("Training again, now on the held-out recordings too")
        everything = recipe.split.model_copy(update={"by": "time", "test": 0.0, "test_groups": ()})
        final = train(recipe, dataset, split_dataset(dataset, everything, window), folder, progress=progress)
        final = replace(final, bundle=_with_doubt(final.bundle, tested))
        remark = " After scoring, the model was trained again on all recordings."
    return Fit(recipe, dataset, tested, with_scores(final.bundle, tested, remark), refitted)


def train(
    recipe: Recipe,
    dataset: Dataset,
    split: Split,
    folder: Path,
    *,
    progress: bool = True,
) -> Trained:
    """Search, learn, export and calibrate, all without `split.test`."""
    classes, window, seed = list(dataset.classes), choose_window(dataset, recipe), recipe.seed
    channels = len(dataset.channel_names)
    sampler = Sampler(split.train, classes, window, recipe.augmentation, seed)

    model_input, search = choose_input(dataset, split.train, sampler, window, recipe)
    k = 0
    if isinstance(model_input, WaveformInput):
        k = model_input.vmd.k
        logger.info("VMD with K %d and alpha %g, on windows of %d samples", k, model_input.vmd.alpha, window)
    scaling = fit_feature_scaling(model_input, sampler)
    torch.manual_seed(seed)
    network = build_network(Shape(channels, k, window, len(scaling.names), len(classes)), recipe.network)
    reads_modes = network.modes_branch is not None
    front_end = FrontEnd(model_input, scaling, reads_modes)
    batch_size = recipe.schedule.batch_of(channels * window)

    def draw(source: Sampler, *, with_unfamiliar: bool = True) -> Batch:
        windows, labels = source.batch(batch_size, with_unfamiliar=with_unfamiliar)
        return front_end(windows)[0], labels

    held_back = Sampler(split.validation, classes, window, recipe.augmentation, seed + 1)
    validation = [draw(held_back) for _ in range(_VALIDATION_BATCHES)]
    int8_batches = [draw(sampler)[0] for _ in range(_INT8_BATCHES)]
    plain_windows, plain_labels = sampler.plain(32 * len(classes))
    train_windows = sum(record.samples.shape[1] // window for record in split.train)
    history = learn(network, lambda: draw(sampler), validation, recipe.schedule, train_windows, progress)

    logger.info("Exporting and calibrating")
    networks: dict[Precision, bytes] = {"float32": export_float(network, validation[0][0])}
    networks["int8"] = export_int8(networks["float32"], int8_batches)
    checks, tolerances = make_checks(front_end, networks, plain_windows, plain_labels, seed)
    manifest = Manifest(
        description=recipe.description,
        classes=classes,
        input=model_input,
        features=scaling,
        reads_modes=reads_modes,
        calibration=UNCALIBRATED,
        check_tolerances=tolerances,
        training=Provenance(
            trained_on=recipe.trained_on or f"{len(dataset.records)} recordings.",
            split=split.description,
            seed=seed,
            parameters=count_parameters(network),
            scores={},
        ),
    )
    bundle = Bundle(folder, manifest, networks, checks)
    calibration = calibrate(Diagnoser(bundle, precision="float32"), split.validation, recipe)
    return Trained(_amend(bundle, calibration=calibration), split, history, search)


def with_scores(bundle: Bundle, tested: Trained, remark: str = "") -> Bundle:
    """`bundle`, stating how `tested` was split and how it did."""
    manifest = tested.bundle.manifest
    conditions: list[tuple[str, Precision, int]] = [
        ("one_window", "float32", 1),
        ("one_window_int8", "int8", 1),
    ]
    if isinstance(manifest.input, WaveformInput):
        conditions.append(("four_windows", "float32", POOLED_WINDOWS))
    scores = {}
    for name, precision, windows in conditions:
        scores[name] = judge(tested.test_evidence[precision], manifest.classes, manifest.calibration, windows).score()
    scores = {name: score for name, score in scores.items() if score.total}
    provenance = {"split": tested.split.description + remark, "scores": scores}
    return _amend(bundle, training=bundle.manifest.training.model_copy(update=provenance))


def _with_doubt(bundle: Bundle, tested: Trained) -> Bundle:
    """No surer than `tested` was right on recordings new to it. Validation on known ones cannot show that."""
    manifest, calibration = tested.bundle.manifest, bundle.manifest.calibration
    judged = judge(tested.test_evidence["float32"], manifest.classes, manifest.calibration, None)
    wrong_share = (judged.named & ~judged.right).sum() / (judged.named.sum() + 1)
    # The floor is spread over all classes, so a part of it returns to the leading one.
    floor = min(wrong_share / (1 - 1 / len(manifest.classes)), _MOST_DOUBT)
    error_floor = round(max(float(floor), calibration.error_floor), 6)
    return _amend(bundle, calibration=calibration.model_copy(update={"error_floor": error_floor}))


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        logger.warning("Warning: %s", warning)


def _amend(bundle: Bundle, **entries: object) -> Bundle:
    return replace(bundle, manifest=bundle.manifest.model_copy(update=entries))
