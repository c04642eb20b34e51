"""Repeats the episodes of a view cache on the three live nodes."""

from pathlib import Path

from active_recognition_ros.recognition.agent import DEFAULT_POLICY
from owod_ros.errors import InputError
from second_look_lab.harness.processes import temporary_sandbox
from second_look_lab.robot.trials import Trials
from second_look_lab.tables import Rows
from second_look_training.policy.node_evaluation import evaluate_nodes
from second_look_training.views.cache import ViewCache
from second_look_training.workflows.policy_choice import agent_for


def evaluate_on_nodes(
    views: Path,
    out: Path,
    *,
    split: str = "test",
    policy: Path | str | None = None,
    episodes: int = 100,
    clock_speed: float = 1.0,
) -> dict[str, Rows]:
    """Tables by name. Each episode's outcome is kept in `out`, so a run that was stopped goes on."""
    cache = ViewCache(views)
    agent = agent_for(cache, policy)
    if cache.source.get("simulator") != "mujoco" or cache.source["scenes"]:
        raise InputError(f"{cache.folder}: live episodes need views of furnished rooms in MuJoCo")
    if isinstance(policy, Path):
        policy = str(policy.resolve())  # or the node might take it for a shipped policy's name
    with temporary_sandbox() as sandbox:
        trials = Trials(sandbox, policy or DEFAULT_POLICY, clock_speed)
        return evaluate_nodes(trials.run, agent, cache, split, episodes, out)
