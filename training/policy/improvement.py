"""Improves on the script by trying every move from the same place in the cache, and learning what each was worth.

It is policy iteration with roll-outs (Bertsekas, 2020). The first round follows each move with the script's,
and each later round with those of the policy so far.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Concepts
from active_recognition_ros.recognition.confidence import DEFAULT_MIN_CONFIDENCE
from active_recognition_ros.recognition.strategies import random_move
from active_recognition_ros.recognition.views import Views
from active_recognition_ros.recognition.worth_policy import SITUATION, WorthPolicy
from second_look_training.policy.episode_batches import EpisodeBatch
from second_look_training.policy.traces import Evaluator, Trace
from second_look_training.views.rolling import scored_world

EXPLORATION = 0.3  # the share of random moves on the way to a place, so that the policy also learns to recover
CONFIDENT_WORTH = 1.0  # of a confident answer that is right, beside the 1 of a right guess; a wrong one loses it
MOVES_MARKED = 2  # on a grid; later views would only add noise to a move's worth
WORTH_SCALE = 10  # brings differences of worth near 1
SOFTNESS = 3  # divides the true label's log odds, so that objects which are always right or always wrong teach too
LEAST_SHARE = 1e-7  # keeps those finite
BLIND_SHARE = 0.5  # of places are learned from without their views' cues, which could tell a few objects apart
PASSES = 60  # over the trials
MINIBATCH = 128  # places
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.1


@dataclass(frozen=True)
class Trials:
    """N places, and what came of each move from them."""

    state: Tensor  # [N, M, S]
    allowed: Tensor  # [N, M]
    worth: Tensor  # [N, M]

    @staticmethod
    def join(parts: Sequence["Trials"]) -> "Trials":
        return Trials(*map(torch.cat, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass
class _Explorer:
    """Makes the policy's moves and some random ones, and notes them."""

    agent: Agent
    moves: list[Tensor] = field(default_factory=list)

    def __call__(self, views: Views, allowed: Tensor, concepts: Concepts) -> Tensor:
        best = self.agent.best_move(views, allowed, concepts)
        explores = torch.rand(len(best)) < EXPLORATION
        self.moves.append(torch.where(explores, random_move(views, allowed, concepts), best))
        return self.moves[-1]


@dataclass
class _Replayer:
    """Makes the given moves and then the policy's. It keeps the policy's inputs at the last given move."""

    agent: Agent
    moves: Sequence[Tensor]
    state: Tensor = field(default_factory=Tensor)

    def __call__(self, views: Views, allowed: Tensor, concepts: Concepts) -> Tensor:
        made = allowed.shape[1] - 1
        if made == len(self.moves) - 1:
            self.state = self.agent.describe(views, allowed, concepts)
        return self.moves[made] if made < len(self.moves) else self.agent.best_move(views, allowed, concepts)


@torch.no_grad()
def try_every_move(agent: Agent, batch: EpisodeBatch, moves_before: int, time_cost: float) -> Trials | None:
    """From the places that the batch's episodes reach in `moves_before` moves, unless they have ended by then."""
    world = batch.world
    min_confidence = DEFAULT_MIN_CONFIDENCE if agent.move_set == "orbit" else None
    explorer = _Explorer(agent)
    so_far = Evaluator(batch.concepts, batch.truth).run(world, agent, explorer, moves_before, min_confidence)
    going_on = ~(so_far.confident | so_far.rejected)[:, -1]
    allowed = world.allowed() & going_on[:, None]
    if not allowed.any():
        return None

    episodes, moves = allowed.nonzero().T
    replayer = _Replayer(agent, [*(earlier[episodes] for earlier in explorer.moves), moves])
    evaluator = Evaluator(batch.concepts, batch.truth[episodes])
    again = scored_world(agent.move_set, world.graph, world.starts[episodes])
    moves_in_all = world.steps if min_confidence else moves_before + MOVES_MARKED
    trace = evaluator.run(again, agent, replayer, moves_in_all, min_confidence)
    worth = torch.zeros(allowed.shape).index_put(
        (episodes, moves), _worth(trace, time_cost, stops=min_confidence is not None)
    )
    state = torch.zeros(*allowed.shape, replayer.state.shape[-1])
    state[episodes, moves] = replayer.state[torch.arange(len(moves)), moves]
    return Trials(state[going_on], allowed[going_on], worth[going_on])


def _worth(trace: Trace, time_cost: float, stops: bool) -> Tensor:
    """An episode that never stops is marked after the move that is tried, and after the next."""
    shares = (trace.share.logit(LEAST_SHARE) / SOFTNESS).sigmoid()
    if not stops:
        return WORTH_SCALE * shares[:, -MOVES_MARKED:].mean(1)
    right_or_wrong = torch.where(trace.rank[:, -1] == 0, 1, -1)
    verdict = trace.confident[:, -1] * right_or_wrong
    return WORTH_SCALE * (shares[:, -1] + CONFIDENT_WORTH * verdict - time_cost * trace.seconds[:, -1])


def fit_worths(policy: WorthPolicy, trials: Trials) -> None:
    """By least squares. Only the differences between a place's moves matter."""
    optimizer = torch.optim.AdamW(policy.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    batches = [rows for _ in range(PASSES) for rows in torch.randperm(len(trials.worth)).split(MINIBATCH)]
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    weights = trials.allowed / trials.allowed.sum(1, keepdim=True)  # for a mean over the allowed moves
    for rows in batches:
        state = trials.state[rows]
        state[torch.rand(len(rows)) < BLIND_SHARE, :, :SITUATION] = 0
        errors = policy.worth(state)[..., 0] - trials.worth[rows]
        errors = errors - (errors * weights[rows]).sum(1, keepdim=True)
        loss = (errors.square() * weights[rows]).sum(1).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
