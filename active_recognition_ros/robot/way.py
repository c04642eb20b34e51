"""The rules of where the base may drive: only on floor that has been seen, with a fresh sensor watching."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from active_recognition_ros.geometry import Body, Pose, floor_distances, wrap
from active_recognition_ros.robot.blind_zone import CREEP_DISTANCE, CREEP_SPEED, blind_radius
from active_recognition_ros.robot.depth_view import DepthView
from active_recognition_ros.robot.floor_grid import CELL
from active_recognition_ros.robot.floor_map import FloorMap, Motion
from active_recognition_ros.robot.laser import Laser
from active_recognition_ros.robot.limits import Limits
from active_recognition_ros.robot.looks import LOW, Look, pitch_to_watch
from active_recognition_ros.robot.polyline import Polyline
from active_recognition_ros.robot.pursuit import FACING, off_course
from active_recognition_ros.robot.readings import Depth
from active_recognition_ros.robot.sharpness import motion_of

LOOKAHEAD = 0.4  # metres before the body that are checked, on top of twice the braking distance
REACTION = 0.3  # seconds for which a base may roll straight on, before it follows a new command
MARGIN = 0.05  # metres beside the body that must have been seen too, since it does not keep exactly to its line
MARGIN_PER_METRE = 0.15  # that margin begins at nothing, where the base already stands
DRIFT = 0.3  # metres more that are kept from an obstacle for each unit of its sight's age, since odometry drifts
MOST_DRIFT = 0.1  # metres; with more, old sights would close every gap
ANY_AGE = 1.0  # the oldest sight that the map trusts
ROUNDING = 1e-3  # of an age, which the map keeps in single precision
WATCHED_LENGTH = 1.0  # metres before the body
WATCHED_SPACING = 2 * CELL  # metres between the places that are watched, about the width of a person's leg
WATCHED_SHARE = 0.8  # of the places in view there, which must have readings
WATCHING_YAW = 0.35  # radians to the side of the way, within which a frame watches it
WATCHING_PITCH = 0.15  # and above or below the look that a head watches with
FEWEST_READINGS = 0.05  # of a frame's pixels, for depth to count as working
DEPTH_PAUSE = 0.7  # seconds without a new frame, after which a base that relies on depth waits for one

# Why a drive is refused
OBSTACLE = "something is in the way"
UNSEEN = "depth has not shown the floor ahead to be there and clear"
UNWATCHED = "neither the scan nor depth has readings of the way ahead"


@dataclass(frozen=True)
class Passage:
    speed: float  # the fastest that the base may go now; with zero and no refusal, it waits
    refusal: str = ""  # as things are now; a turn or a glance may lift it
    needs_depth: bool = False  # whether the laser is not enough to watch the way


class Way:
    """Joins the map to the newest readings, for one goal. A course is a line that begins at the base."""

    def __init__(self, floor: FloorMap, body: Body, limits: Limits) -> None:
        self.floor = floor
        self.laser = Laser(body)
        self.view: DepthView | None = None
        self.motion = Motion.STILL  # of the camera, as it took that view
        self.has_head = False
        self._body = body
        self._limits = limits
        self._keep_away = body.radius + limits.clearance  # metres from the base's centre to any obstacle
        self._viewed_at = -math.inf  # when `view` came
        self._blind_radius = 0.0
        self._first_age = math.inf  # the map's age at this goal's first frame

    @property
    def obstacles(self) -> np.ndarray:
        """Floor positions [N, 2]."""
        mapped, _ = self.floor.obstacles()
        return np.concatenate([mapped, self.laser.hits])

    def add_depth(self, depth: Depth | None, seconds: float, has_head: bool) -> None:
        if depth is None:
            self.view = None
            return
        if self.view is not None and depth.stamp == self.view.stamp:
            return
        self.view = DepthView(depth)
        self._viewed_at = seconds
        self.motion = motion_of(depth)
        self.has_head = has_head
        if self.motion == Motion.SWINGING:
            return
        self._first_age = min(self._first_age, self.floor.age)
        self._blind_radius = max(self._blind_radius, blind_radius(self._body, self.view, has_head, self.floor.pose.xy))
        self.floor.add(self.view, self.motion)

    def why_immobile(self) -> str:
        """Empty if the base may drive, and not only turn."""
        if self._trusts_laser:
            return ""
        if self.view is None:
            return "there is no registered depth to show the floor; a scan alone needs laser_sees_all, and returns"
        if self.view.valid_share < FEWEST_READINGS:
            return "the depth image is all holes, so it shows no floor"
        gap = self._blind_radius - self._body.radius
        if gap > CREEP_DISTANCE:
            return f"the depth camera cannot see the way within {gap:.2f} m, and the base may creep {CREEP_DISTANCE} m"
        is_at_start = math.dist(self.floor.pose.xy, self.floor.start) < CELL
        if gap > CELL and is_at_start and not self.laser.is_working():
            return "the depth camera cannot see just before the base, and there is no working scan to creep by"
        return ""

    def is_clear(self, course: Polyline, oldest: float = ANY_AGE) -> bool:
        """Whether nothing is in its way, of what was seen no longer ago than that age."""
        places, ages = self.floor.obstacles(*_bounds(course, self._keep_away + MOST_DRIFT))
        is_recent = ages <= oldest
        drift = np.minimum(DRIFT * ages[is_recent], MOST_DRIFT)
        if course.passes_within(places[is_recent], self._keep_away + drift):
            return False
        low, high = _bounds(course, self._keep_away)
        hits = self.laser.hits
        return not course.passes_within(hits[((hits > low) & (hits < high)).all(axis=1)], self._keep_away)

    def may_be_clear(self, course: Polyline) -> bool:
        """A head can look again at what stood in the way in an earlier goal, which may have been a passer-by."""
        if not self.has_head:
            return self.is_clear(course)
        age_of_this_goal = self.floor.age - self._first_age + ROUNDING
        return self.is_clear(course, age_of_this_goal)

    def smoothest(self, courses: Sequence[Polyline]) -> Polyline | None:
        """The first that is clear, or else that may be."""
        tests = (self.is_clear, self.may_be_clear)
        return next((course for is_open in tests for course in courses if is_open(course)), None)

    def may_try(self, course: Polyline) -> bool:
        """Whether it may be clear, and all of its floor is known or could be seen by looking that way."""
        if not self.may_be_clear(course):
            return False
        unknown = self._unknown_cells(course)
        too_near_to_see = unknown[self._distances(unknown, course.points[0]) < self._blind_radius]
        return self._may_creep_on(too_near_to_see)

    def unseen_points(self, course: Polyline) -> np.ndarray:
        """The points [N, 3] that depth has still to show for a course, old obstacles near it included."""
        cells = self._unknown_cells(course)
        if not self.is_clear(course) or self._passes_hole(course):
            beside = self._swept_cells(course, self._keep_away + MOST_DRIFT)
            cells = np.concatenate([cells, beside[self.floor.is_suspect(beside)]])
        return self.floor.unseen_points(cells)

    def passage(self, pose: Pose, course: Polyline, speed: float, seconds: float) -> Passage:
        """For a base that is driving at `speed`."""
        limits = self._limits
        near = course.up_to(LOOKAHEAD + speed**2 / limits.max_acceleration)
        unknown = self._unknown_cells(near)
        is_scanned = self.laser.sees_through(self._places_before(course, near.length))
        if not self.is_clear(course):
            return Passage(0, OBSTACLE, not is_scanned)
        if not self._may_creep_on(unknown) or self._passes_hole(near):
            return Passage(0, UNSEEN, not is_scanned)
        must_creep = len(unknown) > 0
        if must_creep and not self._has_seen_past_creeping(course):
            return Passage(0, UNSEEN, needs_depth=True)
        if not self._may_roll_on(pose, course, speed, must_creep):
            return Passage(0, needs_depth=must_creep or not is_scanned)
        if must_creep:
            if not self.laser.covers(pose.yaw):
                return Passage(0, UNWATCHED)
            return self._watched_by_depth(pose, min(CREEP_SPEED, limits.max_speed), seconds)
        if is_scanned:
            return Passage(limits.max_speed)
        return self._watched_by_depth(pose, limits.max_speed, seconds)

    @property
    def _trusts_laser(self) -> bool:
        return self._limits.laser_sees_all and self.laser.is_working()

    def _has_seen_past_creeping(self, course: Polyline) -> bool:
        """A fixed camera sees the floor just beyond its blind start only from there, so it must look before it goes."""
        if self.has_head or not self._blind_radius:
            return True
        return self._may_creep_on(self._unknown_cells(course.up_to(self._blind_radius)))

    def _may_roll_on(self, pose: Pose, course: Polyline, speed: float, is_creeping: bool) -> bool:
        """A base that does not face along its course must have room to stop straight ahead too."""
        if abs(off_course(pose, course)) < FACING:
            return True
        stopping = CELL + REACTION * speed + speed**2 / (2 * self._limits.max_acceleration)
        ahead = Polyline(np.array([pose.xy, pose.ahead(min(stopping, course.length))]))
        unknown = self._unknown_cells(ahead)
        is_known = self._may_creep_on(unknown) if is_creeping else not len(unknown)
        return is_known and self.is_clear(ahead) and not self._passes_hole(ahead)

    def _passes_hole(self, course: Polyline) -> bool:
        """Floor that gives no reading is kept clear of as a drop is."""
        if self._trusts_laser:
            return False
        return bool(self.floor.is_hole(self._swept_cells(course, self._keep_away)).any())

    def _watched_by_depth(self, pose: Pose, speed: float, seconds: float) -> Passage:
        """Whatever steps into the way gives readings that reach the map, or else holes."""
        body = self._body
        # Only `laser_sees_all` lets a robot with such a camera drive, and then the camera cannot stand in.
        sees_only_far = self._limits.laser_sees_all and self._blind_radius > body.radius + CREEP_DISTANCE
        if self.view is None or sees_only_far:
            return Passage(0, UNWATCHED)
        if not self._looks_down_the_way(self.view, pose):
            return Passage(0, needs_depth=True)
        places = self._places_before(Polyline(np.array([pose.xy, pose.ahead(WATCHED_LENGTH)])), WATCHED_LENGTH)
        high = min(body.camera_height, body.height)
        points = self.view.project(np.concatenate([_at_height(places, LOW), _at_height(places, high)]))
        is_hole = self.view.has_hole(points)[points.in_view]
        if not len(is_hole) or 1 - is_hole.mean() < WATCHED_SHARE:
            return Passage(0, UNWATCHED, needs_depth=True)
        is_fresh = seconds - self._viewed_at < DEPTH_PAUSE
        return Passage(speed if is_fresh else 0, needs_depth=True)

    def _looks_down_the_way(self, view: DepthView, pose: Pose) -> bool:
        if self.motion == Motion.SWINGING:
            return False
        look = Look.of(view.camera)
        if not self.has_head:
            return abs(wrap(look.yaw - pose.yaw - self._body.camera_yaw)) < WATCHING_YAW
        wanted = Look.of(Look(pose.yaw, pitch_to_watch(self._body, view.lens)).camera(pose, self._body))
        return abs(wrap(look.yaw - wanted.yaw)) < WATCHING_YAW and abs(look.pitch - wanted.pitch) < WATCHING_PITCH

    def _unknown_cells(self, course: Polyline) -> np.ndarray:
        """Those that a course enters, and that are not known to be clear."""
        if self._trusts_laser:
            return np.empty((0, 2), int)
        entered = self._swept_cells(course, self._body.radius, MARGIN)
        return entered[~self.floor.is_clear(entered)]

    def _swept_cells(self, course: Polyline, radius: float, margin: float = 0.0) -> np.ndarray:
        """Those that a disc passes over, as it grows by `margin`."""
        grid = self.floor.grid
        cells = grid.cells_between(*_bounds(course, radius + margin))
        along, gaps = course.locate(grid.centres(cells))
        radii = radius + np.minimum(MARGIN_PER_METRE * along, margin)
        return cells[(along > 0) & (gaps < radii)]

    def _may_creep_on(self, cells: np.ndarray) -> bool:
        """The one exception: floor about the start that the camera could not see from there, under a working laser."""
        if not len(cells):
            return True
        zone = self._body.radius + CREEP_DISTANCE
        if self.has_head:  # it can look at all the rest
            zone = min(zone, self._blind_radius + CELL)
        is_in_zone = self._distances(cells, self.floor.start) < zone
        return self.laser.is_working() and bool(is_in_zone.all()) and not self.floor.is_suspect(cells).any()

    def _distances(self, cells: np.ndarray, place: np.ndarray) -> np.ndarray:
        return floor_distances(self.floor.grid.centres(cells), place)

    def _places_before(self, course: Polyline, length: float) -> np.ndarray:
        """Places [N, 2] across the body's width, from just before its front to `length` farther along a course."""
        radius = self._body.radius
        length = max(length, CELL)
        metres = radius + np.linspace(CELL, length, math.ceil((length - CELL) / WATCHED_SPACING) + 1)
        to_the_left = course.direction_at(metres)[:, ::-1] * (-1, 1)
        lines_on_each_side = math.ceil(radius / WATCHED_SPACING)
        sideways = np.linspace(-radius, radius, 2 * lines_on_each_side + 1)
        return (course.at(metres) + sideways[:, None, None] * to_the_left).reshape(-1, 2)


def _bounds(course: Polyline, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """The corners of a rectangle that holds all within reach of a course."""
    return course.points.min(axis=0) - reach, course.points.max(axis=0) + reach


def _at_height(places: np.ndarray, height: float) -> np.ndarray:
    return np.column_stack([places, np.full(len(places), height)])
