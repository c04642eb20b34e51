"""Scores a policy, beside its baselines, on cached views."""

from collections.abc import Sequence
from pathlib import Path

import torch

from active_recognition_ros.recognition.concepts import Vocabulary
from owod_ros.runtime.encoder import Encoder
from second_look_training.policy.grid_evaluation import evaluate_grid
from second_look_training.policy.room_evaluation import evaluate_rooms
from second_look_training.policy.scoreboard import Rows
from second_look_training.views.cache import ViewCache
from second_look_training.workflows.policy_choice import agent_for


def evaluate_policy(
    views: Path,
    *,
    split: str = "test",
    policy: Path | str | None = None,
    compare: Sequence[Path | str] = (),
    brief: bool = False,
    device: str = "auto",
) -> dict[str, Rows]:
    """Tables by name, with a row for each policy of `compare` too. It leaves torch set to one thread."""
    cache = ViewCache(views)
    agent = agent_for(cache, policy)
    others = {str(name): agent_for(cache, name) for name in compare}
    torch.set_num_threads(1)  # the networks are too small to gain from more
    encoder = Encoder(agent.encoder_name, device)
    if cache.layout == "rooms":
        return evaluate_rooms(agent, others, cache, split, encoder, brief)
    concepts = Vocabulary(encoder).concepts(list(cache.categories))
    return evaluate_grid(agent, others, cache, split, concepts)
