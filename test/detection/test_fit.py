import numpy as np
import pytest

from owod_ros.detection.fit import FitSettings, fit
from owod_ros.detection.shots import Shots, Space
from owod_ros.detection.vocabulary import Attribute
from owod_ros.runtime.text import normalize

NAMES = [Attribute(str(number), "", "") for number in range(120)]
IDENTITY = Space(np.zeros(32, np.float32), np.zeros((32, 1), np.float32), np.zeros(1, np.float32))


def draw(seed):
    """Two classes of three clusters each, which no single direction separates."""
    centres = np.random.default_rng(0).normal(size=(3, 32))
    centres = np.concatenate([centres[:2], -centres[:1], centres[2:], -centres[1:]])
    points = np.repeat(centres, 10, 0) + np.random.default_rng(seed).normal(0, 0.4, (60, 32))
    return Shots(["a", "b"], normalize(points).astype(np.float32), np.repeat([0, 1], 30), IDENTITY)


@pytest.fixture
def pool():
    return normalize(np.random.default_rng(5).normal(size=(120, 32))).astype(np.float32)


def test_it_selects_25_a_class_and_classifies_new_objects(pool):
    lesson, fresh = fit(draw(1), NAMES, pool), draw(2)
    assert len(set(lesson.selected)) == len(lesson.attributes) == 50
    assert (lesson.similarity(fresh.embeddings).argmax(1) == fresh.labels).all()


def test_the_transport_loss_pulls_attributes_onto_the_objects(pool):
    def closeness(weight):
        lesson = fit(draw(1), NAMES, pool, FitSettings(transport_weight=weight))
        return (lesson.attributes @ draw(2).embeddings.T).max(1).mean()

    assert closeness(1) > closeness(0) + 0.1


def test_a_fit_repeats(pool):
    np.testing.assert_array_equal(fit(draw(1), NAMES, pool).mapping, fit(draw(1), NAMES, pool).mapping)


def test_later_shots_join_earlier_ones_without_repeats():
    assert len(draw(2).after({"a": draw(1)}).of("A")) == 60
    assert len(draw(1).after({"a": draw(1)}).of("a")) == 30
