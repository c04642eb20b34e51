"""Trains the fusion and the policy on a view cache (Fan et al., sections 4.2 and 4.3)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch
from torch.nn import functional
from tqdm import trange

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Concepts
from active_recognition_ros.recognition.episode import run_episode
from active_recognition_ros.recognition.strategies import MoveChooser, random_move
from active_recognition_ros.recognition.worth_policy import WorthPolicy
from owod_ros.errors import InputError
from owod_ros.storage import digest
from second_look_training.policy.checkpoints import Checkpoints
from second_look_training.policy.episode_batches import EpisodeBatch, EpisodeBatches
from second_look_training.policy.imitation import Imitation
from second_look_training.policy.ppo import Ppo, label_logits
from second_look_training.views.cache import ViewCache

WARM_UP = 40  # iterations that train only the fusion, so that the policy's reward has settled
SAVE_EVERY = 20  # iterations between checkpoints
LEARNING_RATE = 2e-3  # at the start
RATE_DECAY = 0.9  # the share of the rate that is gone by the end, in a straight line
WEIGHT_DECAY = 0.1  # strong, since there are few objects to learn from
FUSION_BATCHES = 2  # after the warm-up the fusion gets one step an iteration, on so many times the usual episodes
POSELESS_SHARE = 0.25  # of the fusion's episodes have no proprioception, so that it also works on photographs
DEFAULT_BASE_CLASSES = 10  # the commonest classes are trained on, and the others stay novel


@dataclass(frozen=True)
class Settings:
    move_set: str
    design: str = "cues"
    imitation: int = 0  # iterations before PPO
    iterations: int = 300  # of PPO or, for the design `worth`, of trials
    episodes: int = 64  # of each fold, an iteration
    travel_cost: float = 0.0  # of reward, a metre
    seed: int = 0
    # For the design `worth`.
    time_cost: float = 0.0  # of a right guess, a second
    rounds: int = 1  # of trials, which share the iterations
    fusion: str = ""  # the policy whose cues and fusion it keeps


# Chosen on the validation objects.
RECIPES = {
    "grid": Settings("grid", imitation=400, iterations=150),
    "orbit": Settings("orbit", imitation=200, iterations=30, travel_cost=0.06),
    "paper": Settings("paper", "paper", iterations=60),
}
WORTH_RECIPES = {
    "grid": Settings("grid", WorthPolicy.design, iterations=150, episodes=48),
    "orbit": Settings("orbit", WorthPolicy.design, iterations=450, episodes=48, time_cost=0.06, rounds=3),
}


def settings_for(
    cache: ViewCache, paper_moves: bool, design: str | None, iterations: int | None, seed: int
) -> Settings:
    """`iterations` scales the recipe to that many in all. The paper's designs and moves are trained by PPO alone."""
    if paper_moves and cache.layout != "rooms":
        raise InputError(f"--paper-moves: {cache.folder} is a grid, and those moves are for rooms")
    if paper_moves and design == WorthPolicy.design:
        raise InputError(f"--design: {design} cannot learn the paper's moves")
    move_set = "orbit" if cache.layout == "rooms" else "grid"
    is_for_a_robot = cache.layout != "grid"  # the whole grid serves to reproduce the paper
    if paper_moves:
        recipe = RECIPES["paper"]
    elif design == WorthPolicy.design or (design is None and is_for_a_robot):
        recipe = WORTH_RECIPES[move_set]
    else:
        recipe = RECIPES[move_set]
    design = design or recipe.design
    usual = recipe.imitation + recipe.iterations
    total = iterations or usual
    imitation = total * recipe.imitation // usual if design == "cues" else 0
    return replace(recipe, design=design, imitation=imitation, iterations=total - imitation, seed=seed)


def base_classes(cache: ViewCache, choice: Sequence[str]) -> list[str]:
    """`choice` is the classes' names, or "all", or how many of the commonest to take. Empty means ten at most."""
    trainable = [name for name, count in cache.categories.items() if count]
    if not choice:
        return trainable[:DEFAULT_BASE_CLASSES]
    if choice == ["all"]:
        return trainable
    if len(choice) == 1 and choice[0].isdecimal():
        count = int(choice[0])
        if not 1 <= count <= len(trainable):
            raise InputError(
                f"--base: {choice[0]} is not from 1 to {len(trainable)}, the classes with training objects"
            )
        return trainable[:count]
    wrong = [name for name in choice if name not in trainable]
    if wrong:
        raise InputError(f"--base: {cache.folder} has no training objects of {wrong[0]!r}")
    return list(dict.fromkeys(choice))


def train_agent(cache: ViewCache, concepts: Concepts, settings: Settings, checkpoint: Path) -> Agent:
    """`concepts` has the base classes as its labels. A run that was stopped goes on from `checkpoint`."""
    agent, optimizer, checkpoints = begin_run(cache, concepts, settings, checkpoint)
    batches = EpisodeBatches(agent, cache, concepts)
    imitation = Imitation(agent, concepts, settings.travel_cost)
    ppo = Ppo(agent, settings.travel_cost)

    total = WARM_UP + settings.imitation + settings.iterations
    done = checkpoints.resume()
    progress = trange(done, total, initial=done, total=total, desc="training")
    for iteration in progress:
        torch.manual_seed(int(digest(settings.seed, iteration), 16))  # so that a resumed run gives the same result
        decay_rate(optimizer, iteration / total)
        batches.turn_to(iteration)
        if iteration < WARM_UP:
            for fold in batches.folds:
                train_fusion(agent, batches.draw(fold, settings.episodes), random_move, optimizer)
        else:
            learner = imitation if iteration < WARM_UP + settings.imitation else ppo
            episodes = [learner.collect(batches.draw(fold, settings.episodes)) for fold in batches.folds]
            figures = learner.update(torch.cat(episodes), optimizer)
            progress.set_postfix(figures, refresh=False)
            # The fusion goes on learning, on each fold in turn, and from random moves and the policy's in turn.
            fold = batches.folds[iteration % len(batches.folds)]
            choose = random_move if iteration % 2 == 0 else agent.best_move
            train_fusion(agent, batches.draw(fold, FUSION_BATCHES * settings.episodes), choose, optimizer)
        if (iteration + 1) % SAVE_EVERY == 0:
            checkpoints.save(iteration + 1)
    batches.finish()
    return agent.eval()


def begin_run(
    cache: ViewCache, concepts: Concepts, settings: Settings, checkpoint: Path
) -> tuple[Agent, torch.optim.Optimizer, Checkpoints]:
    """An untrained agent, its optimiser, and what saves both. `concepts` has the base classes as its labels."""
    torch.manual_seed(settings.seed)
    base = concepts.embeddings[: len(concepts.labels)].clone()
    agent = Agent(cache.encoder_name, settings.move_set, settings.design, base)
    shards = [path.name for path in cache.paths("train")]
    agent.record = {**asdict(settings), "base_classes": list(concepts.labels), "shards": len(shards)}
    parameters = [*agent.fusion.parameters(), *agent.policy.parameters()]
    optimizer = torch.optim.AdamW(parameters, LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    run = {**agent.record, "views": digest(cache.manifest, shards)}
    return agent, optimizer, Checkpoints(checkpoint, run, agent, optimizer)


def decay_rate(optimizer: torch.optim.Optimizer, share_done: float) -> None:
    optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - RATE_DECAY * share_done)


def train_fusion(agent: Agent, batch: EpisodeBatch, choose: MoveChooser, optimizer: torch.optim.Optimizer) -> None:
    """One step on Eq. 2, with episodes of a random length."""
    moves = int(torch.randint(1, batch.world.steps + 1, ()))
    *_, last = run_episode(batch.world, agent, batch.concepts, choose, moves)
    poseless = int(POSELESS_SHARE * len(batch.truth))
    last.views.proprioception[:poseless] = 0
    loss = functional.cross_entropy(label_logits(agent, last.views, batch.concepts), batch.truth)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
