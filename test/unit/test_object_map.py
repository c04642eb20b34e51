"""The map's geometry and its folder, in rooms of plain blocks."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from active_recognition_ros import ObjectMap
from active_recognition_ros.geometry import transform
from active_recognition_ros.object_map.entry import Naming
from owod_ros import InputError
from owod_ros.inputs.posed import CameraPose
from second_look_lab.maps.block_world import SolidBlock, looking, photograph

CHAIR = SolidBlock("chair", (2.5, 0.0, 0.4), (0.45, 0.45, 0.8))
BIN = SolidBlock("trash can", (2.5, 0.9, 0.2), (0.3, 0.3, 0.4), (30, 30, 200))
GLANCES = [looking(0, y) for y in (-0.15, -0.05, 0.05, 0.15)]


class ColourNamer:
    """Knows a thing by the colour in the middle of its crop."""

    encoder = SimpleNamespace(name="colours")
    text_centre = np.zeros(3)

    def embed(self, view):
        middle = view.rgb[tuple(np.array(view.rgb.shape[:2]) // 2)].astype(float)
        view.feature = middle / np.linalg.norm(middle)

    def __call__(self, entry):
        noun, chance = entry.appearance.likeliest_noun
        return Naming(noun, [(noun, chance)], entry.support, entry.views[0].feature, np.zeros(3), 0.0)


def show(object_map, blocks, cameras=GLANCES, believed=lambda camera: None):
    for camera in cameras:
        stamp = float(object_map.inventory.pictures)
        object_map.update(*photograph(blocks, camera, stamp, believed(camera)))
    object_map.name(ColourNamer(), object_map.unnamed())
    return {each.id: each for each in object_map}


def labels(objects):
    return sorted(each.label for each in objects.values())


def around(block, angles, radius=2.0):
    x, y, _ = block.centre
    return [looking(x - radius * math.cos(angle), y - radius * math.sin(angle), angle) for angle in angles]


def in_map(correction, drift=0.0):
    return lambda camera: CameraPose("odom", transform((0, drift, 0)) @ camera, "map", correction, True)


def test_a_thing_is_listed_once_several_pictures_agree():
    object_map = ObjectMap()
    assert not show(object_map, [CHAIR], GLANCES[:2])
    (chair,) = show(object_map, [CHAIR], GLANCES[2:]).values()
    assert (chair.id, chair.frame, chair.sightings, chair.first_seen, chair.last_seen) == (1, "odom", 4, 0, 3)
    assert chair.position[1:] == pytest.approx(CHAIR.centre[1:], abs=0.08)
    assert chair.size[1:] == pytest.approx(CHAIR.size[1:], abs=0.12)


def test_a_chair_from_all_round_is_one_entry_with_crops_from_different_sides():
    (chair,) = show(ObjectMap(), [CHAIR], around(CHAIR, np.linspace(0, 6, 20))).values()
    assert chair.position == pytest.approx(CHAIR.centre, abs=0.08)
    places = np.array([view.camera[:2, 3] for view in chair.views])
    assert len(places) == 4 and np.ptp(places, axis=0).min() > 1


def test_a_cabinet_from_its_front_and_then_only_its_back_is_one_entry():
    cabinet = SolidBlock("cabinet", (2.5, 0, 0.7), (0.5, 0.8, 1.4))
    object_map = ObjectMap()
    show(object_map, [cabinet], around(cabinet, (-0.1, 0, 0.1), 2.5))
    show(object_map, [], [looking(2.5, 2.5, math.pi / 2)])
    assert labels(show(object_map, [cabinet], around(cabinet, (3.04, 3.14, 3.24), 2.5))) == ["cabinet"]


def test_two_like_chairs_side_by_side_are_two():
    twin = replace(CHAIR, centre=(2.5, 0.55, 0.4))
    assert labels(show(ObjectMap(), [CHAIR, twin], GLANCES * 3)) == ["chair", "chair"]


def test_a_table_seen_in_parts_is_one_and_the_mug_on_it_is_another():
    table = SolidBlock("table", (1.3, 0, 0.3), (0.7, 2.6, 0.6), (120, 80, 30))
    mug = SolidBlock("cup", (1.2, 0.2, 0.66), (0.1, 0.1, 0.12), (250, 250, 250))
    objects = show(ObjectMap(), [table, mug], [looking(0, y, pitch=0.5) for y in np.linspace(-1.2, 1.2, 14)])
    assert labels(objects) == ["cup", "table"]
    assert max(each.size[1] for each in objects.values()) == pytest.approx(2.6, abs=0.35)


def test_what_depth_shows_to_be_gone_is_dropped_and_what_is_only_hidden_stays():
    object_map = ObjectMap()
    show(object_map, [CHAIR, BIN])
    screen = SolidBlock("door", (1.5, 0.62, 0.5), (0.05, 0.7, 1.0), (30, 200, 30))
    assert labels(show(object_map, [screen])) == ["door", "trash can"]


def map_of_piece_on(whole_noun, piece_noun, every, pictures):
    """The whole has a box in each picture, and the piece in one of `every`."""
    object_map = ObjectMap()
    whole = SolidBlock(whole_noun, (2.5, 0.0, 0.4), (0.1, 1.4, 0.8))
    piece = SolidBlock(piece_noun, (2.48, 0.4, 0.3), (0.1, 0.5, 0.5))
    for number in range(pictures):
        picture, detections = photograph([whole, piece], looking(0, 0.1 * (number % 2)), float(number))
        object_map.update(picture, detections[: 1 if number % every else 2])
    return object_map


@pytest.mark.parametrize(("every", "expected"), [(5, ["bicycle"]), (1, ["bicycle", "tire"])])
def test_a_piece_that_is_seldom_boxed_is_not_listed(every, expected):
    object_map = map_of_piece_on("bicycle", "tire", every, pictures=25)
    assert sorted(entry.appearance.likeliest_noun[0] for entry in object_map.inventory.listed()) == expected


class ListedNamer(ColourNamer):
    """Gives each of the detector's nouns a label, a direction for its views, and one for its meaning."""

    def __init__(self, **namings):
        self.namings = namings

    def __call__(self, entry):
        label, look, meaning = self.namings[entry.appearance.likeliest_noun[0]]
        return Naming(label, [(label or "thing", 0.5)], entry.support, np.eye(3)[look], np.eye(3)[meaning], 0.0)


@pytest.mark.parametrize(
    ("every", "naming", "is_listed"),
    [
        (1, ("bed", 1, 0), False),  # it has the whole's name
        (3, ("", 0, 1), False),  # it has no name, looks like the whole, and is seldom boxed
        (1, ("", 0, 1), True),
        (3, ("", 1, 1), True),
        (3, ("pillow", 0, 1), True),
    ],
)
def test_names_and_crops_tell_a_part_from_a_thing_that_lies_on_the_whole(every, naming, is_listed):
    object_map = map_of_piece_on("bed", "pillow", every, pictures=24)
    assert len(object_map) == 2
    object_map.name(ListedNamer(bed=("bed", 0, 0), pillow=naming), object_map.unnamed())
    assert len(object_map) == 1 + is_listed


def test_a_flat_thing_on_the_floor_needs_more_sightings_than_a_stretch_of_floor_gets():
    rug = SolidBlock("rug", (2.5, 0.0, 0.005), (1.2, 1.2, 0.01))
    object_map = ObjectMap()
    assert labels(show(object_map, [rug, replace(BIN, centre=(2.5, 1.0, 0.2))])) == ["trash can"]
    assert "rug" in labels(show(object_map, [rug], GLANCES * 2))


def test_a_moved_thing_keeps_its_id_and_its_name():
    object_map = ObjectMap()
    show(object_map, [CHAIR, BIN])
    bin_id = next(each.id for each in object_map if each.label == "trash can")
    object_map.rename(bin_id, "paper bin")
    objects = show(object_map, [CHAIR, replace(BIN, centre=(2.5, -1.0, 0.2))])
    assert labels(objects) == ["chair", "paper bin"]
    assert objects[bin_id].position[1] == pytest.approx(-1.0, abs=0.1)


@pytest.mark.parametrize(("noun", "step"), [("person", 0.0), ("dog", 0.5), ("dog", 0.15)])
def test_people_and_moving_things_leave_no_trail(noun, step):
    object_map = ObjectMap()
    for number in range(12):
        walker = SolidBlock(noun, (2.5, step * (number - 3), 0.3), (0.3, 0.4, 0.6))
        assert len(show(object_map, [walker], GLANCES[:1])) <= 1
    assert not show(object_map, [], [looking(0, 0, math.pi / 2)])  # it does not even look back


def test_after_a_jump_of_the_map_frame_each_thing_is_still_one_entry():
    object_map = ObjectMap()
    before = show(object_map, [CHAIR, BIN], believed=in_map(np.eye(4)))
    after = show(object_map, [CHAIR, BIN], believed=in_map(transform((0.4, 0.9, 0))))
    assert before.keys() == after.keys()
    for number, each in after.items():
        assert each.position - before[number].position == pytest.approx((0.4, 0.9, 0), abs=0.08)


def test_a_loop_closure_leaves_old_places_alone():
    object_map = ObjectMap()
    before = show(object_map, [CHAIR, BIN], believed=in_map(np.eye(4)))
    show(object_map, [], [looking(-1, 0, math.pi + angle) for angle in (0, 1, -1, 1, -1)], in_map(np.eye(4), 0.4))
    after = show(object_map, [], [looking(-1, 0, math.pi)], in_map(transform((0, -0.4, 0)), 0.4))
    assert all((after[number].position == each.position).all() for number, each in before.items())


def test_drift_moves_things_and_does_not_double_them():
    object_map = ObjectMap()
    before = show(object_map, [CHAIR, BIN], believed=in_map(np.eye(4)))
    show(object_map, [], [looking(-x, 0, math.pi) for x in (1, 3, 5, 3, 1)], in_map(np.eye(4), 0.3))
    assert show(object_map, [CHAIR, BIN], believed=in_map(np.eye(4), 0.6)).keys() == before.keys()


@pytest.mark.parametrize(("turns", "expected"), [(0, ["chair", "chair"]), (10, ["chair"])])
def test_a_twin_beside_a_hidden_place_is_the_same_thing_only_after_a_long_way(turns, expected):
    object_map = ObjectMap()
    show(object_map, [CHAIR])
    show(object_map, [], [looking(0, 0, math.pi + 0.5 * (-1) ** turn) for turn in range(turns)])
    wall = SolidBlock("person", (1.2, -0.2, 0.5), (0.05, 0.9, 1.4))  # it hides the old place, and is not mapped
    assert labels(show(object_map, [wall, replace(CHAIR, centre=(2.5, 1.1, 0.4))])) == expected


def test_places_move_into_the_map_frame_when_a_localiser_starts():
    object_map = ObjectMap()
    show(object_map, [CHAIR])
    (chair,) = show(object_map, [], [looking(0, 0, math.pi)], in_map(transform((5, 0, 0)))).values()
    assert chair.frame == "map" and chair.is_current and chair.position[0] > 7


def test_places_are_not_current_once_the_odometry_has_leapt_until_they_are_seen_again():
    object_map = ObjectMap()
    show(object_map, [CHAIR])

    def reset(camera):
        return CameraPose("odom", transform((9, 0, 0)) @ camera, "odom", np.eye(4), False)

    assert not show(object_map, [], [looking(0, 0, math.pi)], reset)[1].is_current
    (chair,) = show(object_map, [CHAIR], believed=reset).values()
    assert chair.id == 1 and chair.is_current and chair.position[0] > 11


@pytest.mark.parametrize(("last_x", "next_x", "is_current"), [(-3, -3, True), (-3, 0, False), (0, 0, False)])
def test_a_restart_trusts_the_odometry_only_if_the_robot_is_still_where_it_was(tmp_path, last_x, next_x, is_current):
    with ObjectMap.open(tmp_path, write=True) as object_map:
        show(object_map, [CHAIR])
        show(object_map, [], [looking(last_x, 0, math.pi)])
    with ObjectMap.open(tmp_path, write=True) as object_map:
        object_map.resume()
        assert not object_map[1].is_current
        assert show(object_map, [], [looking(next_x, 0, math.pi)])[1].is_current == is_current


def test_a_stored_map_opens_whole_and_edits_last(tmp_path):
    with ObjectMap.open(tmp_path, write=True) as object_map:
        objects = show(object_map, [CHAIR, BIN])
        object_map.rename(1, "  мой   стул ")
        assert ObjectMap.open(tmp_path)[1].label == "мой стул"  # before it is closed
        records = [each.record() for each in object_map]
    opened = ObjectMap.open(tmp_path)
    assert [each.record() for each in opened] == records
    assert opened[2].views[0].picture == objects[2].views[0].picture
    assert [found.object.id for found in opened.find("МОЙ стул")] == [1]
    with pytest.raises(InputError, match="open only to be read"):
        opened.remove(1)


def test_a_removed_thing_stays_off_the_map_and_no_id_is_used_again(tmp_path):
    with ObjectMap.open(tmp_path, write=True) as object_map:
        show(object_map, [CHAIR, BIN])
        object_map.remove(1)
        assert list(show(object_map, [CHAIR, BIN])) == [2]
        object_map.clear()
    with ObjectMap.open(tmp_path, write=True) as object_map:
        assert not len(object_map)
        assert list(show(object_map, [CHAIR])) == [3]


def test_bad_folders_and_bad_edits_are_refused_by_name(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        ObjectMap.open(tmp_path, write=True)
    with ObjectMap.open(tmp_path / "map", write=True) as object_map:
        show(object_map, [CHAIR])
        with pytest.raises(InputError, match="another program is writing"):
            ObjectMap.open(tmp_path / "map", write=True)
        with pytest.raises(InputError, match="no object 7"):
            object_map.rename(7, "x")
        with pytest.raises(InputError, match="limit is 200"):
            object_map.rename(1, "x" * 201)
        with pytest.raises(InputError, match="is empty"):
            object_map.find(" ")
    (file,) = (tmp_path / "map/objects").iterdir()
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(InputError, match=f"{file.name}: is damaged"):
        ObjectMap.open(tmp_path / "map")
