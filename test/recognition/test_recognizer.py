import numpy as np
import pytest
import torch

from active_recognition_ros.recognition.encoder import crop
from active_recognition_ros.recognition.orbit import MOVES, Orbit, proprioception
from active_recognition_ros.recognition.views import Views
from owod_ros.errors import InputError

LABELS = ["sofa", "bed", "table", "bottle"]


@pytest.fixture(scope="module")
def sofa(studio):
    return [crop(*pair) for pair in studio.photographs(studio.item("sofa"), azimuths=(-1.6, -0.7, -2.4), distance=3)]


def test_photographs_are_recognised_in_any_order(recognizer, sofa):
    answer = recognizer.recognize(sofa, LABELS)
    assert answer.label == "sofa"
    assert recognizer.recognize(sofa[::-1], LABELS).confidence == pytest.approx(answer.confidence, abs=0.01)


def test_the_same_view_again_does_not_raise_the_confidence(recognizer, sofa):
    once, thrice = (recognizer.recognize(sofa[:1] * count, LABELS).confidence for count in (1, 3))
    assert thrice == pytest.approx(once, abs=1e-5)


@pytest.mark.parametrize("labels", [["bottle"], ["bottle", "dog", "bicycle"]])
def test_an_object_that_is_not_listed_is_none_of_these(recognizer, sofa, labels):
    answer = recognizer.recognize(sofa, labels)
    assert answer.rejected and answer.label == ""


def test_a_synonym_in_the_vocabulary_does_not_count_against_a_label(recognizer, sofa):
    assert recognizer.recognize(sofa, ["couch", "bottle"]).label == "couch"


def test_with_no_labels_it_uses_the_vocabulary(recognizer, sofa):
    assert recognizer.recognize(sofa).top[0][0] == "sofa"


def test_a_view_without_the_target_is_ignored(recognizer, sofa):
    seen = Views.of_image(recognizer.encoder, sofa[0])
    hidden = Views.of_image(recognizer.encoder, np.zeros((9, 9, 3), np.uint8), seen=False)
    beliefs = [recognizer.agent.belief(v, recognizer.concepts(LABELS)) for v in (seen, Views.join([seen, hidden]))]
    torch.testing.assert_close(*beliefs)


def test_the_policy_never_picks_a_blocked_move(recognizer, sofa):
    views = Views.of_image(recognizer.encoder, sofa[0])
    for move, only in enumerate(torch.eye(len(MOVES), dtype=torch.bool)):
        assert recognizer.agent.policy.best_move(views, only[None, None], recognizer.concepts(LABELS)) == move


@pytest.mark.parametrize("confidence", [0, 1.5, float("nan")])
def test_a_bad_confidence_is_refused(recognizer, sofa, confidence):
    with pytest.raises(InputError, match="min_confidence"):
        recognizer.recognize(sofa, LABELS, confidence)


def test_moves_go_where_their_names_say():
    orbit = Orbit(np.zeros(2), nearest=1.0)
    ends = dict(zip(MOVES, orbit.destinations(np.array([-2.0, 0.0])), strict=True))  # facing +x, so left is +y
    assert ends["orbit_left"][1] > 0 > ends["orbit_right"][1]
    assert np.linalg.norm(ends["orbit_left"]) == pytest.approx(2)
    assert ends["back_off"][0] < -2 < ends["approach"][0] <= -1
    assert orbit.destinations(np.array([-1.0, 0.0]))[list(MOVES).index("approach")] is None


def test_proprioception_holds_no_absolute_azimuth():
    poses = np.array([[[0.1, 2]], [[0.8, 2]], [[1.5, 1]]])
    turned = poses + np.array([2.0, 0])
    np.testing.assert_allclose(proprioception(*poses, np.ones(1)), proprioception(*turned, np.ones(1)), atol=1e-6)
