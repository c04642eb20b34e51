"""A policy that starts from the scripted one, and departs from it only for a move that is worth more."""

import torch
from torch import Tensor, nn

from active_recognition_ros.recognition.concepts import TOP_K, Concepts
from active_recognition_ros.recognition.cues import CUES
from active_recognition_ros.recognition.move_facts import FACTS, MOVE_FACTS
from active_recognition_ros.recognition.strategies import DEFAULT_MOVES, SCRIPTED
from active_recognition_ros.recognition.views import Views

WIDTH = 64  # units of each hidden layer
MARGIN = 0.005  # of worth, by which a move must lead the script's
SITUATION = 2 * CUES + 2 * TOP_K + 3  # numbers about the views so far


class WorthPolicy(nn.Module):
    """One small network gives each move's worth. Untrained, it makes the script's moves."""

    design = "worth"

    def __init__(self, move_set: str) -> None:
        super().__init__()
        self._facts = MOVE_FACTS[move_set]
        self._script = SCRIPTED[move_set]
        self.margin = nn.Buffer(torch.tensor(MARGIN))
        last = nn.Linear(WIDTH, 1, bias=False)
        nn.init.zeros_(last.weight)
        inputs = SITUATION + FACTS + 1
        self.worth = nn.Sequential(nn.Linear(inputs, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH), nn.SiLU(), last)

    def describe(self, views: Views, cues: Tensor, allowed: Tensor, concepts: Concepts) -> Tensor:
        """The inputs [B, M, S] for each next move. The last of them is 1 for the script's move."""
        facts = self._facts(views.proprioception, allowed[:, -1])
        moves = facts.shape[1]
        is_scripted = torch.arange(moves) == self._script(views, allowed, concepts)[:, None]
        situation = _situation(views, cues, concepts)[:, None].expand(-1, moves, -1)
        return torch.cat([situation, facts, is_scripted[..., None]], -1)

    def forward(self, state: Tensor) -> Tensor:
        """[B, M]: the largest is the move to make."""
        return self.worth(state)[..., 0] + self.margin * state[..., -1]


def _situation(views: Views, cues: Tensor, concepts: Concepts) -> Tensor:
    """[B, SITUATION]: how clear the last view is and all are together, but not what they show."""
    seen = views.seen[..., None]
    cues = cues * seen
    features = views.features * seen
    count = seen.sum(1).clamp(min=1)
    mean = features.sum(1) / count
    moves_made = min(seen.shape[1] - 1, DEFAULT_MOVES - 1)  # training covers no more
    columns = [
        cues[:, -1],
        cues.sum(1) / count,
        concepts.similarity(features[:, -1]),
        concepts.similarity(mean),
        mean.norm(dim=-1, keepdim=True),  # less than 1 as far as the views differ
        seen[:, -1],
        torch.full_like(mean[:, :1], moves_made / DEFAULT_MOVES),
    ]
    return torch.cat(columns, -1)
