"""Trains the fusion, then the policy by PPO, on a view cache (Fan et al., sections 4.2 and 4.3)."""

from dataclasses import dataclass

import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torch import Tensor
from torch.nn import functional
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE
from tqdm import trange

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Concepts
from active_recognition_ros.recognition.episode import DEFAULT_MOVES, run_episode
from active_recognition_ros.recognition.policy import random_move
from active_recognition_ros.recognition.views import Views
from second_look_training.view_cache import CachedWorld, ViewGraph

SHARPNESS = 100.0  # CLIP's own; the calibration comes after training


@dataclass(frozen=True)
class TrainingSettings:
    fusion_updates: int = 400
    ppo_iterations: int = 150
    episodes: int = 256  # a batch
    travel_cost: float = 0.03  # of reward, a metre
    seed: int = 0


def train_agent(graph: ViewGraph, concepts: Concepts, encoder_name: str, settings: TrainingSettings) -> Agent:
    """`concepts` has the base classes as its labels."""
    torch.manual_seed(settings.seed)
    agent = Agent(encoder_name, concepts.embeddings[: len(concepts.labels)].clone())
    train_fusion(agent, graph, concepts, settings)
    train_policy(agent, graph, concepts, settings)
    return agent.eval()


def train_fusion(agent: Agent, graph: ViewGraph, concepts: Concepts, settings: TrainingSettings) -> None:
    """Eq. 2 on random walks. The rival nouns join the softmax, because the base classes alone are too easy."""
    optimizer = torch.optim.AdamW(agent.fusion.parameters(), lr=2e-3, weight_decay=0.1)
    for _ in trange(settings.fusion_updates, desc="fusion"):
        starts = graph.random_starts(settings.episodes)
        moves = int(torch.randint(1, DEFAULT_MOVES + 1, ()))
        *_, last = run_episode(CachedWorld(graph, starts), agent, concepts, random_move, moves)
        views = last.views
        views.proprioception[: len(starts) // 4] = 0  # as for photographs
        logits = SHARPNESS * agent.fusion(views, concepts) @ concepts.embeddings.T
        optimizer.zero_grad()
        functional.cross_entropy(logits, graph.truth(starts, concepts.labels)).backward()
        optimizer.step()


def train_policy(agent: Agent, graph: ViewGraph, concepts: Concepts, settings: TrainingSettings) -> None:
    network = TensorDictModule(agent.policy, ["thumbnails", "state"], ["logits", "state_value"])
    actor = ProbabilisticActor(
        network, {"logits": "logits", "mask": "allowed"}, distribution_class=MaskedCategorical, return_log_prob=True
    )
    advantage = GAE(gamma=0.95, lmbda=0.9, value_network=None, average_gae=True)
    objective = ClipPPOLoss(actor, network, entropy_coeff=0.02, critic_coeff=0.5, functional=False)
    optimizer = torch.optim.AdamW(agent.policy.parameters(), lr=2e-3, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.1, settings.ppo_iterations)
    progress = trange(settings.ppo_iterations, desc="PPO")
    for _ in progress:
        batch = advantage(_collect(agent, graph, concepts, settings))
        for rows in torch.cat([torch.randperm(len(batch)) for _ in range(2)]).chunk(6):
            losses = objective(batch[rows])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            torch.nn.utils.clip_grad_norm_(agent.policy.parameters(), 0.5)
            optimizer.step()
        schedule.step()
        progress.set_postfix(reward=f"{batch['next', 'reward'].sum(1).mean():.3f}", refresh=False)


@torch.no_grad()
def _collect(agent: Agent, graph: ViewGraph, concepts: Concepts, settings: TrainingSettings) -> TensorDict:
    """Whole episodes [B, T], so that the GRU always starts from zero."""

    def sample(views: Views, allowed: Tensor, concepts: Concepts) -> Tensor:
        return torch.distributions.Categorical(logits=agent.policy.logits(views, allowed, concepts)).sample()

    starts = graph.random_starts(settings.episodes)
    world, truth = CachedWorld(graph, starts), graph.truth(starts, concepts.labels)
    moves, scores, travelled = [], [], []
    for step in run_episode(world, agent, concepts, sample, DEFAULT_MOVES):
        probabilities = (SHARPNESS * agent.fusion(step.views, concepts) @ concepts.embeddings.T).softmax(1)
        scores.append(probabilities.gather(1, truth[:, None])[:, 0])
        travelled.append(world.travelled)
        moves += [] if step.move is None else [step.move]
    # The paper's reward is the true class's score. Taking off the first view's leaves the best policy as it is,
    # and removes the variance that comes from easy and hard objects.
    gain, travel = torch.stack(scores[1:], 1) - scores[0][:, None], torch.stack(travelled, 1).diff()
    reward = (gain - settings.travel_cost * travel)[..., None]

    views, actions = step.views.first(len(moves)), torch.stack(moves, 1)
    state = agent.policy.describe(views, step.allowed, concepts)
    logits, values = agent.policy(views.thumbnails, state)
    done = torch.zeros_like(reward, dtype=torch.bool)
    done[:, -1] = True
    return TensorDict(
        {
            "thumbnails": views.thumbnails,
            "state": state,
            "allowed": step.allowed,
            "action": actions,
            "action_log_prob": MaskedCategorical(logits, mask=step.allowed).log_prob(actions),
            "state_value": values,
            "next": {"reward": reward, "done": done, "terminated": done, "state_value": values.roll(-1, 1)},
        },
        batch_size=actions.shape,
    )
