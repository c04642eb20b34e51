"""On a toy grid, where only the top row of views shows what the object is."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Concepts
from active_recognition_ros.recognition.grid import CELLS, MOVES, STEP
from owod_ros.errors import InputError
from second_look_training.policy import episode_batches, training
from second_look_training.policy.episode_batches import EpisodeBatches
from second_look_training.policy.grid_evaluation import evaluate_grid
from second_look_training.policy.plots import save_plots
from second_look_training.policy.scoreboard import Scoreboard
from second_look_training.policy.traces import RULES
from second_look_training.policy.training import Settings, base_classes, train_agent
from second_look_training.policy.worth_training import train_worth_agent
from second_look_training.views import cache as view_cache
from second_look_training.views.cache import Shard, Subject, ViewCache, read_shard
from second_look_training.views.graph import ViewGraph
from second_look_training.views.worlds import GridWorld

LABELS = ["a", "b", "c", "d", "e", "$novel_1", "novel 2"]
TEXTS = torch.eye(64)[:30]
BASE = Concepts(LABELS[:5], TEXTS[[*range(5), *range(7, 30)]])
EVERY = Concepts(LABELS, TEXTS)
CELL_LIST = np.array([(across, up) for up in range(9) for across in range(CELLS)], np.int16)
QUICK = Settings("grid", imitation=2, iterations=4, episodes=4, seed=4)


def toy_shard(number, category, split):
    generator = torch.Generator().manual_seed(number)
    elevation = torch.tensor(CELL_LIST[:, 1] * STEP).float()
    top_row = torch.tensor(CELL_LIST[:, 1] == 8)
    features = 0.12 * torch.randn(len(CELL_LIST), 64, generator=generator)
    features[top_row, LABELS.index(category)] += 0.4
    features[:, -2] = 0.6 * elevation.cos()
    features[:, -1] = 0.6 * (2 * elevation).sin()
    arrays = {"features": normalize(features).half().numpy(), "thumbnails": np.zeros((108, 32, 32, 3), np.uint8)}
    blank = {f"occluded_{key}": np.roll(value, 72, axis=0) for key, value in arrays.items()}
    return Shard(f"{number:04x}", Subject(str(number), category, split), {"cells": CELL_LIST, **arrays, **blank})


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    torch.set_num_threads(1)
    shards = [toy_shard(n, LABELS[n % 5], "train") for n in range(20)]
    shards += [toy_shard(n, LABELS[n % 7], "test") for n in range(20, 27)]
    cache = ViewCache.create(tmp_path_factory.mktemp("views"), "toy", "grid", {}, [s.subject for s in shards])
    for shard in shards:
        cache.write(shard)
    return cache


def top_1(tables, table="moves", group="all"):
    return {row["method"]: row[f"{group} top-1"] for row in tables[table]}


@pytest.mark.parametrize(("imitation", "iterations"), [(0, 20), (20, 0)], ids=["PPO", "imitation"])
def test_the_policy_and_the_fusion_learn_and_are_stored_whole(cache, tmp_path, imitation, iterations, streamed):
    settings = Settings("grid", imitation=imitation, iterations=iterations, episodes=32)
    train_agent(cache, BASE, settings, tmp_path / "checkpoint").save(tmp_path)
    untrained = Agent("toy", "grid", "cues", TEXTS[:5]).eval()
    untrained.record = {"base_classes": BASE.labels}
    tables = evaluate_grid(Agent.load(tmp_path), {"untrained": untrained}, cache, "test", EVERY)
    accuracy = top_1(tables)
    novel = top_1(tables, group="novel")
    assert accuracy["ours"] > accuracy["random"] + 10 > accuracy["single view"] + 10
    assert novel["ours"] > novel["random"] + 10
    before_training = top_1(evaluate_grid(untrained, {}, cache, "test", EVERY))
    assert accuracy["random"] > before_training["random"] + 3  # the same moves, so the gain is the fusion's
    assert accuracy["ours"] > accuracy["untrained"] + 20
    assert top_1(tables, "occlusion")["ours, 0% occluded"] == accuracy["ours"]
    assert tables["steps"][0]["ours"] == accuracy["single view"]
    json.dumps(tables)
    save_plots(tables, tmp_path / "plots")
    assert len(list((tmp_path / "plots").glob("*.png"))) == 2


class ToyVocabulary:
    def concepts(self, labels):
        return Concepts(labels, TEXTS[[*map(LABELS.index, labels), *range(7, 30)]])


def test_the_worth_design_starts_as_the_script_and_learns_better_moves(cache, tmp_path):
    untrained = Agent("toy", "grid", "worth", TEXTS[:5]).eval()
    untrained.record = {"base_classes": BASE.labels}
    before = top_1(evaluate_grid(untrained, {}, cache, "test", EVERY))
    assert before["ours"] == before["largest step"]

    settings = Settings("grid", "worth", iterations=10, episodes=16)
    train_worth_agent(cache, BASE.labels, ToyVocabulary(), settings, tmp_path / "checkpoint").save(tmp_path)
    after = top_1(evaluate_grid(Agent.load(tmp_path), {}, cache, "test", EVERY))
    assert after["ours"] > after["largest step"] + 5


def test_the_default_design_is_the_papers_only_on_the_papers_grid(cache):
    def design(layout, paper_moves=False, choice=None):
        return training.settings_for(SimpleNamespace(layout=layout), paper_moves, choice, None, 0).design

    assert [design(layout) for layout in ("grid", "upright", "rooms")] == ["cues", "worth", "worth"]
    assert design("rooms", paper_moves=True) == "paper" and design("rooms", choice="cues") == "cues"
    with pytest.raises(InputError, match="worth cannot learn the paper's moves"):
        design("rooms", paper_moves=True, choice="worth")


@pytest.fixture
def streamed(cache, monkeypatch):
    """Only a quarter of the training shards fit in memory."""
    monkeypatch.setattr(view_cache, "WINDOW", 5.2 * cache.paths("train")[0].stat().st_size)


def test_a_cache_past_the_memory_is_seen_whole_a_window_at_a_time(cache, streamed):
    windows = cache.windows("train", BASE.labels)
    assert sorted(path for window in windows for path in window) == cache.paths("train")
    source = EpisodeBatches(Agent("toy", "grid", "cues", TEXTS[:5]), cache, BASE)
    seen = set()
    for iteration in range(4 * episode_batches.ITERATIONS_PER_WINDOW):
        source.turn_to(iteration)
        assert sorted(source.graph.categories) == BASE.labels
        seen.add(source.graph.features.sum().item())
    assert len(seen) == len(windows) == 4


def test_a_stopped_run_resumes_to_the_same_weights(cache, tmp_path, monkeypatch, streamed):
    monkeypatch.setattr(episode_batches, "ITERATIONS_PER_WINDOW", 3)
    monkeypatch.setattr(training, "WARM_UP", 2)
    monkeypatch.setattr(training, "SAVE_EVERY", 5)
    whole = train_agent(cache, BASE, QUICK, tmp_path / "first")  # it leaves the checkpoint of iteration 5 of 8
    draws = []
    real_draw = EpisodeBatches.draw

    def counted_draw(*arguments):
        draws.append(arguments)
        return real_draw(*arguments)

    monkeypatch.setattr(EpisodeBatches, "draw", counted_draw)
    torch.testing.assert_close(train_agent(cache, BASE, QUICK, tmp_path / "first").state_dict(), whole.state_dict())
    assert len(draws) == 3 * 6  # three iterations were left, each with five folds and a batch for the fusion
    torch.testing.assert_close(train_agent(cache, BASE, QUICK, tmp_path / "second").state_dict(), whole.state_dict())
    with pytest.raises(InputError, match="a run with other seed"):
        train_agent(cache, BASE, replace(QUICK, seed=5), tmp_path / "first")


@pytest.mark.parametrize("design", ["paper", "features"])
def test_the_papers_designs_train_with_no_cues(cache, tmp_path, monkeypatch, design):
    monkeypatch.setattr(training, "WARM_UP", 1)
    settings = replace(training.settings_for(cache, False, design, 1, 0), episodes=4)
    train_agent(cache, BASE, settings, tmp_path / "checkpoint").save(tmp_path)
    agent = Agent.load(tmp_path)
    assert agent.policy.design == design and agent.record["imitation"] == 0 and not agent.cues.weight.any()


def test_base_classes(cache):
    assert base_classes(cache, []) == base_classes(cache, ["all"]) == LABELS[:5]
    assert base_classes(cache, ["2"]) == ["a", "b"] and base_classes(cache, ["e", "a"]) == ["e", "a"]
    for choice, cause in ((["20"], "not from 1 to 5"), (["novel 2"], "no training objects of 'novel 2'")):
        with pytest.raises(InputError, match=cause):
            base_classes(cache, choice)


def test_moves_wrap_round_and_a_mirrored_grid_feels_the_same(cache):
    graph = ViewGraph.of(map(read_shard, cache.paths("test")))
    move = torch.tensor([list(MOVES.values()).index((2, -1))])
    plain = GridWorld(graph, torch.tensor([23]))
    mirrored = GridWorld(graph, torch.tensor([23]), mirrored=True)
    elsewhere = GridWorld(graph, torch.tensor([50]))
    for world in (plain, mirrored, elsewhere):
        world.move(move)
    assert CELL_LIST[plain.node].tolist() == [1, 0] and CELL_LIST[mirrored.node].tolist() == [9, 0]
    for other in (mirrored, elsewhere):  # so no absolute angle is in it
        torch.testing.assert_close(plain.observe().proprioception, other.observe().proprioception)


def test_the_simple_rules():
    logits = torch.tensor([[[0.0, 1, 0, 0], [0, 1, 0, 0], [9, 0, 0, 8.9], [0, 0, 3, 0], [-9, 0, 0, 0.1]]])
    winners = {name: int(rule(logits).argmax()) for name, rule in RULES.items()}
    assert winners == {
        "last prediction": 3,
        "average feature": 3,
        "average prediction": 2,
        "max prediction": 2,
        "vote": 1,
    }


def test_intervals_are_paired_and_over_objects():
    board = Scoreboard(["a"])
    for number in range(40):
        for _ in range(1 + number % 3):
            board.add("better", Subject(str(number), "a", "test"), {"top-1": 2 * number + 2 * (number % 2)})
            board.add("worse", Subject(str(number), "a", "test"), {"top-1": 2 * number})
    (row,) = board.differences("better", "worse", groups=["all", "novel"])
    assert (row["difference"], row["objects"]) == (1, "all (40)")
    assert (row["low"], row["high"]) == pytest.approx((1 - 1.96 / 40**0.5, 1 + 1.96 / 40**0.5), abs=0.05)
