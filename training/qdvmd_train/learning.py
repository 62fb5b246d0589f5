"""The training loop, on our schedule or the paper's."""

import copy
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import OneCycleLR, ReduceLROnPlateau
from tqdm import tqdm

from qdvmd.backends import NetworkInputs
from qdvmd.errors import TrainingError
from qdvmd_train.networks import LightCnn
from qdvmd_train.recipe import ScheduleSpec
from qdvmd_train.sampling import Labels

Batch = tuple[NetworkInputs, Labels]

_EPOCHS = 20
_PAPER_MAX_EPOCHS = 200
_PAPER_HALVE_AFTER_EPOCHS = 5
_PAPER_STOP_AFTER_EPOCHS = 10
_PAPER_MIN_LEARNING_RATE = 1e-6


@dataclass(frozen=True)
class Epoch:
    train_loss: float
    train_accuracy: float
    validation_loss: float
    validation_accuracy: float


def learn(
    network: nn.Module,
    next_batch: Callable[[], Batch],
    validation: list[Batch],
    schedule: ScheduleSpec,
    train_windows: int,
    progress: bool,
) -> list[Epoch]:
    """Train `network` in place, leaving it on the CPU. `train_windows` makes one of the paper's epochs."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.set_num_threads(min(max((os.cpu_count() or 1) - 1, 1), 4))  # one core prepares the next batch
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    paper = schedule.design == "paper"
    if paper:
        epochs, steps = _PAPER_MAX_EPOCHS, -(-train_windows // schedule.batch)
        assert isinstance(network, LightCnn)
        penalised = network.dense[0].weight
        others = [parameter for parameter in network.parameters() if parameter is not penalised]
        # An L2 penalty of w has the gradient of a weight decay of 2w.
        groups: list[dict[str, Any]] = [
            {"params": others},
            {"params": [penalised], "weight_decay": 2 * schedule.weight_decay},
        ]
        optimiser = torch.optim.Adam(groups, schedule.learning_rate, fused=True)
        plateau = ReduceLROnPlateau(
            optimiser, factor=0.5, patience=_PAPER_HALVE_AFTER_EPOCHS - 1, min_lr=_PAPER_MIN_LEARNING_RATE
        )
    else:
        epochs = min(_EPOCHS, schedule.steps)
        steps = schedule.steps // epochs
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=schedule.weight_decay, fused=True)
        cycle = OneCycleLR(optimiser, schedule.learning_rate, epochs * steps + 1, pct_start=0.1, cycle_momentum=False)

    history: list[Epoch] = []
    batches = _prefetched(next_batch)
    with tqdm(total=epochs * steps, desc="Training", unit="step", disable=None if progress else True) as bar:
        for epoch in range(epochs):
            network.train(epoch < epochs * (1 - schedule.fixed_norm_share))
            totals = torch.zeros(2, device=device)
            for _ in range(steps):
                loss, accuracy = _loss_and_accuracy(network, next(batches), device)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                if not paper:
                    cycle.step()
                totals += torch.stack([loss.detach(), accuracy]) / steps
                bar.update()
            if not totals.isfinite().all():
                raise TrainingError("training diverged; lower schedule.learning_rate")
            history.append(Epoch(*totals.tolist(), *_validate(network, validation, device)))
            bar.set_postfix(validation=f"{history[-1].validation_accuracy:.1%}")

            best_epoch = min(range(epoch + 1), key=lambda index: history[index].validation_loss)
            # One cycle ends at its best; an earlier low on a small validation set is luck.
            if best_epoch == epoch or not paper:
                kept_weights = copy.deepcopy(network.state_dict())
            if paper:
                plateau.step(history[-1].validation_loss)
                if epoch - best_epoch >= _PAPER_STOP_AFTER_EPOCHS:
                    break
    network.load_state_dict(kept_weights)
    network.cpu().eval()
    return history


def _loss_and_accuracy(network: nn.Module, batch: Batch, device: torch.device) -> tuple[Tensor, Tensor]:
    inputs = {name: torch.from_numpy(values).to(device) for name, values in batch[0].items()}
    if "waveforms" in inputs:
        inputs["waveforms"] = inputs["waveforms"].contiguous(memory_format=torch.channels_last)
    logits, labels = network(**inputs), torch.from_numpy(batch[1]).to(device)
    return nn.functional.cross_entropy(logits, labels), (logits.argmax(dim=1) == labels).float().mean()


@torch.no_grad()
def _validate(network: nn.Module, batches: list[Batch], device: torch.device) -> list[float]:
    network.eval()
    sums = [torch.stack(_loss_and_accuracy(network, batch, device)) * len(batch[1]) for batch in batches]
    return (torch.stack(sums).sum(dim=0) / sum(len(labels) for _, labels in batches)).tolist()


def _prefetched(make: Callable[[], Batch]) -> Iterator[Batch]:
    """One thread makes the batches in order, so a seed still fixes them."""
    with ThreadPoolExecutor(1) as executor:
        upcoming = executor.submit(make)
        while True:
            batch, upcoming = upcoming.result(), executor.submit(make)
            yield batch
