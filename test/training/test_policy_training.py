"""On a toy ring of views, where only the nearest ones show what the object is."""

import numpy as np
import torch
from torch.nn.functional import normalize

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Concepts
from active_recognition_ros.recognition.episode import run_episode
from active_recognition_ros.recognition.orbit import MOVES
from active_recognition_ros.recognition.policy import random_move
from second_look_training.policy_training import TrainingSettings, train_agent
from second_look_training.view_cache import CachedWorld, ViewGraph

LABELS = list("abcdef")
CONCEPTS = Concepts(LABELS, torch.eye(64)[:16])
RINGS, AZIMUTHS = 5, 9


def toy_graph(seed, objects=60):
    generator = torch.Generator().manual_seed(seed)
    owner, ring, azimuth = torch.cartesian_prod(*map(torch.arange, (objects, RINGS, AZIMUTHS))).T
    noise = normalize(torch.randn(len(owner), 64, generator=generator), dim=1)
    features = normalize(CONCEPTS.embeddings[owner % len(LABELS)] * (ring == 0)[:, None] * 0.3 + noise, dim=1)
    sideways, outwards = torch.tensor(list(MOVES.values())).T
    next_ring = ring[:, None] + outwards
    successors = (owner[:, None] * RINGS + next_ring) * AZIMUTHS + (azimuth[:, None] + sideways) % AZIMUTHS
    polar = torch.stack([azimuth * 0.7, ring], 1)
    return ViewGraph(
        features=features,
        thumbnails=torch.zeros(len(owner), 32, 32, 3, dtype=torch.uint8),
        seen=torch.ones(len(owner), dtype=torch.bool),
        positions=polar * 0.1,
        polar=polar,
        nearest=torch.ones(len(owner)),
        successors=successors.masked_fill((next_ring < 0) | (next_ring >= RINGS), -1),
        objects=owner.numpy(),
        categories=np.array(LABELS)[owner % len(LABELS)],
    )


def accuracy(agent, choose):
    graph = toy_graph(seed=1)
    *_, last = run_episode(CachedWorld(graph, graph.starts), agent, CONCEPTS, choose, 5)
    return (last.belief[:, :-1].argmax(1) == graph.truth(graph.starts, LABELS)).float().mean()


def test_fusion_and_ppo_both_learn_and_the_result_is_stored_whole(tmp_path):
    settings = TrainingSettings(fusion_updates=200, ppo_iterations=25, episodes=128)
    train_agent(toy_graph(seed=0), CONCEPTS, "toy", settings).save(tmp_path, {})
    agent, untrained = Agent.load(tmp_path), Agent("toy", CONCEPTS.embeddings[:6])
    assert accuracy(agent, random_move) > accuracy(untrained, random_move) + 0.03
    assert accuracy(agent, agent.policy.best_move) > max(0.8, accuracy(agent, random_move) + 0.15)


def test_a_seed_repeats():
    settings = TrainingSettings(fusion_updates=3, ppo_iterations=2, episodes=24, seed=4)
    first, second = (train_agent(toy_graph(0), CONCEPTS, "toy", settings).state_dict() for _ in range(2))
    torch.testing.assert_close(first, second)
