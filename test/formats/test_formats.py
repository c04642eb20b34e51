"""What a release stored opens whole in every later one. The folder of a format is never changed, only added to."""

import json
from pathlib import Path

import numpy as np
import pytest

from active_recognition_ros.recognition.agent import Agent
from owod_ros.detection.detector import Detector
from owod_ros.detection.model import Model
from second_look_cli.main import main
from second_look_training.views.cache import Subject, ViewCache, read_shard

STORED = Path(__file__).parent / "1"


def test_a_detector_of_format_1_keeps_its_lesson(backbone, studio):
    model = Model.load(STORED / "detector")
    (lesson,) = model.lessons
    assert (model.classes, len(lesson.shots.labels), len(lesson.others)) == (["sofa", "part A17"], 2, 40)
    assert len(model.attributes) == 42 and len(lesson.selected) == len(lesson.attributes)
    rgb, _ = studio.photographs(studio.item("stool"), azimuths=(1,))[0]
    assert Detector(model, backbone)(rgb).labels[0] == "part A17"


def test_a_view_cache_of_format_1_keeps_its_views():
    cache = ViewCache(STORED / "views")
    shards = [read_shard(path) for split in ("train", "test") for path in cache.paths(split)]
    assert [shard.subject for shard in shards] == [Subject("ball/a", "ball", "train"), Subject("box/a", "box", "test")]
    for shard in shards:
        assert (
            shard.arrays["thumbnails"].shape == (36, 32, 32, 3) and len(np.unique(shard.arrays["cells"], axis=0)) == 36
        )
        np.testing.assert_allclose(np.linalg.norm(shard.arrays["features"], axis=1), 1, atol=0.01)


def test_a_policy_of_format_1_keeps_its_weights_and_answers(capsys):
    agent = Agent.load(STORED / "policy")
    assert sum(tensor.double().abs().sum().item() for tensor in agent.state_dict().values()) == pytest.approx(4370.618)
    assert main(["eval", "policy", str(STORED / "views"), "--policy", str(STORED / "policy"), "--json"]) == 0
    assert {row["method"]: row["all top-1"] for row in json.loads(capsys.readouterr().out)["moves"]}["ours"] == 100
