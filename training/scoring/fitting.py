"""Fits the scorer's network to cases."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from owod_ros.detection.scorer import OUTPUTS, ROUNDS, Scorer, forward
from second_look_training.scoring.episodes import NO_OBJECT, Case

WIDTH = 32  # of a box's state
MESSAGE_WIDTH = 16
NETWORKS = 3  # whose mean ranks held-out boxes a little better than any one
STEPS = 2000  # for each
CASES_A_STEP = 16
LEARNING_RATE = 5e-3
WEIGHT_DECAY = 0.1
CUE_NOISE = 0.15  # in standard deviations; there are few photographs, and the network would learn them by heart
TIGHTNESS = 2.0  # the power of IoU by which a tight box is preferred as an object's own
EMPTY_LOGIT = -4.0  # about one candidate in fifty is an object's own box


def fit_scorer(
    cases: Sequence[Case], names: Sequence[str], without: Sequence[str] = (), steps: int = STEPS, seed: int = 0
) -> Scorer:
    """`names` are those of the cases' cues. The scorer will not read the ones in `without`."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    columns = [column for column, name in enumerate(names) if name not in without]
    networks = [_fit_network(cases, columns, steps, rng) for _ in range(NETWORKS)]
    stacked = {name: np.stack([network[name] for network in networks]) for name in networks[0]}
    return Scorer([names[column] for column in columns], stacked)


def _fit_network(
    cases: Sequence[Case], columns: list[int], steps: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    some = np.concatenate([cases[index].cues[:, columns] for index in rng.permutation(len(cases))[:500]], dtype="f")
    scaling = {"mean": torch.from_numpy(some.mean(0)), "spread": torch.from_numpy(some.std(0).clip(min=0.05))}
    weights = _initial_weights(len(columns), cases[0].relations.shape[-1])
    optimizer = torch.optim.AdamW(weights.values(), weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, total_steps=steps, pct_start=0.1)
    for _ in trange(steps, desc="fitting", unit="step", delay=2, disable=None):
        batch = _join([cases[index] for index in rng.integers(len(cases), size=CASES_A_STEP)])
        inputs = batch["cues"][:, columns]
        inputs = inputs + CUE_NOISE * scaling["spread"] * torch.randn_like(inputs)
        outputs = forward(weights | scaling, inputs, batch["neighbours"], batch["relations"], torch)
        optimizer.zero_grad()
        (_loss(outputs, batch) / CASES_A_STEP).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 10.0)
        optimizer.step()
        schedule.step()
    return {name: tensor.detach().numpy() for name, tensor in (weights | scaling).items()}


def _loss(outputs: Tensor, batch: Mapping[str, Tensor]) -> Tensor:
    """The negative log-likelihood that each object has exactly one box, with the right answer, and nothing else has.

    Which of the fitting boxes is the object's own is left to the network, so it learns to put down its doubles.
    """
    fits = batch["objects"] != NO_OBJECT
    is_object, answers = outputs[:, 0], outputs[fits, 1:]
    silence = functional.softplus(is_object)[fits | ~batch["is_doubtful"].bool()].sum()
    _, objects = batch["objects"][fits].unique(return_inverse=True)
    odds = is_object[fits].clamp(-30, 30).exp() * batch["overlaps"][fits] ** TIGHTNESS
    totals = torch.zeros(len(objects)).index_add(0, objects, odds)[objects]
    shares = (odds / totals).detach()  # these sum to one for each object
    misnaming = functional.cross_entropy(answers, batch["answers"][fits], reduction="none")
    return silence + (shares * (misnaming - totals.log())).sum()


def _join(cases: Sequence[Case]) -> dict[str, Tensor]:
    """Several cases as one, with their neighbours and objects numbered apart."""
    batch = {name: torch.from_numpy(np.concatenate([getattr(case, name) for case in cases])) for name in vars(cases[0])}
    batch = {name: values.float() if values.is_floating_point() else values.long() for name, values in batch.items()}
    sizes = torch.tensor([len(case.objects) for case in cases])
    batch["neighbours"] += (sizes.cumsum(0) - sizes).repeat_interleave(sizes)[:, None]
    apart = torch.arange(len(cases)).repeat_interleave(sizes) * (batch["objects"].max() + 1)
    batch["objects"] = torch.where(batch["objects"] == NO_OBJECT, NO_OBJECT, batch["objects"] + apart)
    return batch


def _initial_weights(cues: int, relations: int) -> dict[str, Tensor]:
    shapes = {"input": (cues, WIDTH), "output": (WIDTH + cues, len(OUTPUTS))}
    for number in range(ROUNDS):
        shapes[f"{number}.relation"] = (relations, MESSAGE_WIDTH)
        shapes[f"{number}.neighbour"] = (WIDTH, MESSAGE_WIDTH)
        shapes[f"{number}.own"] = (WIDTH, MESSAGE_WIDTH)
        shapes[f"{number}.update"] = (WIDTH + MESSAGE_WIDTH, WIDTH)
    weights = {}
    for name, (inputs, outputs) in shapes.items():
        weights[name] = torch.randn(inputs, outputs) * (0.1 if name == "output" else 0.7) / inputs**0.5
        weights[f"{name}.bias"] = torch.zeros(outputs)
    weights["output.bias"][0] = EMPTY_LOGIT
    return {name: tensor.requires_grad_() for name, tensor in weights.items()}
