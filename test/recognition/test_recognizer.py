import shutil

import numpy as np
import pytest
import torch

from active_recognition_ros.recognition.agent import SHIPPED, Agent
from active_recognition_ros.recognition.concepts import Concepts, Vocabulary
from active_recognition_ros.recognition.confidence import Answer
from active_recognition_ros.recognition.encoder import crop
from active_recognition_ros.recognition.episode import Step
from active_recognition_ros.recognition.name_embeddings import shipped_embeddings
from active_recognition_ros.recognition.orbit import MOVES, Orbit, proprioception
from active_recognition_ros.recognition.recognizer import Recognizer
from active_recognition_ros.recognition.strategies import largest_step
from active_recognition_ros.recognition.taxonomy import Taxonomy, is_kind_of
from active_recognition_ros.recognition.views import Views
from owod_ros.errors import InputError

LABELS = ["sofa", "bed", "table", "bottle"]
GREY = np.full((8, 8, 3), 128, np.uint8)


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


@pytest.mark.parametrize("synonym", ["couch", "settee"])
def test_a_synonym_in_the_vocabulary_does_not_count_against_a_label(recognizer, sofa, synonym):
    concepts = recognizer.concepts([synonym, "bottle"])
    assert (concepts.embeddings[2:] @ torch.tensor(recognizer.encoder.embed_names(["sofa"])[0])).max() < 0.99
    assert recognizer.recognize(sofa, [synonym, "bottle"]).label == synonym


def test_a_synonym_among_the_labels_takes_no_confidence_away(recognizer, sofa):
    alone = recognizer.recognize(sofa, ["sofa", "bottle"])
    together = recognizer.recognize(sofa, ["sofa", "couch", "settee", "bottle"])
    assert together.label in ("sofa", "couch", "settee")
    assert together.confidence == pytest.approx(alone.confidence, abs=0.03)


def test_a_group_answers_by_its_first_name_whichever_name_fits(recognizer, sofa):
    assert recognizer.recognize(sofa, ["item 7 | bicycle | sofa", "bed"]).label == "item 7"


def test_the_stop_rule_agrees_with_the_pooled_answer(recognizer, sofa):
    views = Views.join([Views.of_image(recognizer.encoder, rgb) for rgb in sofa])
    step = Step(0, None, views, torch.empty(0), recognizer.agent, recognizer.concepts(["sofa", "couch", "bed"]))
    assert step.belief.max() < 0.9 and step.settles(0.9)


def test_a_broad_label_takes_no_evidence_from_other_labels(recognizer):
    labels = recognizer.concepts(["furniture", "chair", "armchair", "table"]).labels
    assert not Answer.of(torch.tensor([0.1, 0.2, 0.3, 0.4, 0]), labels, 0.9).confident
    assert Answer.of(torch.tensor([0, 0.4, 0.55, 0.05, 0]), labels, 0.9).label == "chair"


def test_a_broad_label_is_known_by_its_kinds(recognizer, sofa):
    assert recognizer.recognize(sofa, ["furniture", "fruit"]).label == "furniture"


def test_a_label_that_the_model_cannot_read_is_refused(recognizer, sofa):
    with pytest.raises(InputError, match="cannot read '沙发'"):
        recognizer.recognize(sofa, ["bed", "sofa|沙发"])


def test_an_added_thing_is_an_answer_and_a_rival_and_no_goal_waits_for_it(recognizer, tmp_path, monkeypatch):
    (tmp_path / "names.txt").write_text("chair: kneeling chair\ngasket")
    vocabulary = Vocabulary(recognizer.encoder, Taxonomy(tmp_path / "names.txt"))
    gasket = torch.tensor(recognizer.encoder.embed_names(["gasket"]))
    monkeypatch.setattr(recognizer.encoder, "embed_names", lambda *_: pytest.fail("a goal embedded a name"))
    assert vocabulary.everything.labels[-2:] == ["kneeling chair", "gasket"]
    assert vocabulary.concepts(["bed"]).match(gasket).rivals.max() == pytest.approx(1)


def test_the_shipped_embeddings_are_the_encoders(recognizer):
    names = ["chair", "milk carton"]
    shipped = shipped_embeddings(recognizer.encoder.name)
    np.testing.assert_allclose([shipped[name] for name in names], recognizer.encoder.embed_names(names), atol=1e-3)


def test_a_policy_of_format_1_goes_by_the_labels_own_names(recognizer, sofa, pytestconfig):
    agent = Agent.load(pytestconfig.rootpath / "test" / "formats" / "1" / "policy")
    views = Views.of_image(recognizer.encoder, sofa[0])
    concepts = recognizer.concepts(LABELS)
    as_released = Concepts(LABELS, concepts.embeddings)
    torch.testing.assert_close(agent.belief(views, concepts), agent.belief(views, as_released), atol=1e-3, rtol=0)


def test_a_similar_object_is_not_given_the_only_label(recognizer, sofa):
    assert not recognizer.recognize(sofa, ["table"]).confident


def test_with_no_labels_it_uses_the_vocabulary(recognizer, sofa):
    assert is_kind_of(recognizer.recognize(sofa).label, "sofa")


def test_views_a_few_degrees_apart_count_for_little_more_than_one():
    def count(cosine):
        features = cosine**0.5 * torch.eye(5)[0] + (1 - cosine) ** 0.5 * torch.eye(5)[1:]
        seen = torch.ones(1, 4, dtype=torch.bool)
        return Views(features[None], torch.empty(1, 4, 0), torch.empty(1, 4, 0), seen).distinct_count.item()

    assert 1 < count(0.97) < 1.3 and count(0.6) > 3.5


def test_a_view_without_the_target_is_ignored(recognizer, sofa):
    seen = Views.of_image(recognizer.encoder, sofa[0])
    hidden = Views.of_image(recognizer.encoder, np.zeros((9, 9, 3), np.uint8), seen=False)
    beliefs = [recognizer.agent.belief(v, recognizer.concepts(LABELS)) for v in (seen, Views.join([seen, hidden]))]
    torch.testing.assert_close(*beliefs)


def test_moves_are_learned_unless_the_script_is_asked_for(recognizer):
    assert Recognizer.open("grid", strategy="scripted").choose_move is largest_step
    assert recognizer.choose_move == recognizer.agent.best_move


def test_the_policy_never_picks_a_blocked_move(recognizer, sofa):
    views = Views.of_image(recognizer.encoder, sofa[0])
    for move, only in enumerate(torch.eye(len(MOVES), dtype=torch.bool)):
        assert recognizer.agent.best_move(views, only[None, None], recognizer.concepts(LABELS)) == move


@pytest.mark.parametrize("confidence", [0, 1.5, float("nan")])
def test_a_bad_confidence_is_refused(recognizer, sofa, confidence):
    with pytest.raises(InputError, match="min_confidence"):
        recognizer.recognize(sofa, LABELS, confidence)


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        (GREY, LABELS, "give a list of RGB arrays"),
        ("photo.jpg", LABELS, "give a list of RGB arrays"),
        (["photo.jpg"], LABELS, "number 1 is a str"),
        ([GREY, GREY / 255], LABELS, "number 2 is float64"),
        ([GREY[..., 0]], LABELS, r"is uint8 \[8, 8\]"),
        ([], LABELS, "none were given"),
        ([GREY], "sofa", "is one text"),
        ([GREY], ["very " * 20_000 + "long"], "tokens long"),
        ([GREY], ["sofa", 3], "3 is not a text"),
    ],
)
def test_input_of_the_wrong_shape_is_refused(recognizer, images, labels, message):
    with pytest.raises(InputError, match=message):
        recognizer.recognize(images, labels)


def test_a_policy_that_lacks_a_number_of_every_format_is_refused(tmp_path):
    agent = Agent.load()
    del agent.calibration.log_sharpness
    agent.save(tmp_path)
    with pytest.raises(InputError, match="log_sharpness"):
        Agent.load(tmp_path)


def test_a_policy_folder_opens_from_a_text_path():
    assert Recognizer.open(str(SHIPPED / "grid"), device="cpu", threads=1).agent.move_set == "grid"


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
    np.testing.assert_allclose(
        proprioception(*poses, *np.ones((2, 1))), proprioception(*turned, *np.ones((2, 1))), atol=1e-6
    )


@pytest.mark.parametrize("name", sorted(folder.name for folder in SHIPPED.iterdir()))
def test_each_shipped_policy_has_a_recipe_and_opens_by_name(name, pytestconfig):
    assert Agent.load(name).record["base_classes"]
    assert f"weights/{name}" in (pytestconfig.rootpath / "training" / "recipes" / f"{name}.sh").read_text()


@pytest.mark.parametrize(("old", "new"), [("sidestep_left", "hop"), ('"worth"', '"paper"'), ('"move_set"', '"x"')])
def test_a_policy_for_other_moves_or_inputs_is_refused(tmp_path, old, new):
    manifest = shutil.copytree(SHIPPED / "orbit", tmp_path / "policy") / "model.json"
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(InputError, match="policy: "):
        Agent.load(manifest.parent)
