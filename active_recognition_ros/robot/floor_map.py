"""The floor that has been seen, or stood on. It outlives a goal, and belongs to the thread that runs the goals."""

import math
from enum import Enum, auto

import numpy as np

from active_recognition_ros.geometry import Body, Pose, wrap
from active_recognition_ros.robot.depth_view import DepthView

CELL = 0.05  # metres
HALF_DIAGONAL = CELL / math.sqrt(2)
SIDE = 800  # cells. The map begins again about a base that nears its edge.
LAYER = 0.1  # metres; the lowest layer is the floor itself, and the others are the air above it
HEADROOM = 0.05  # metres above the robot's top that must be clear too
REACH = 2.5  # metres; beyond this, depth cannot tell a low box from the floor
GRAZING = 8  # nor beyond this many times the camera's height, where a pit's far wall passes for floor
NEAR_FRINGE = 0.1  # metres beyond `nearest_depth` in which holes are still the camera's doing
# Things are moved and odometry drifts, so what was seen is trusted for this long, or this far, or a share of each.
TRUSTED_SECONDS = 180.0
TRUSTED_METRES = 10.0
LEFT_ALONE_METRES = 0.1  # a base that is this near to where the last goal left it has not been moved
LEFT_ALONE_RADIANS = 0.2

UNSEEN, FREE, SOLID, HOLE = range(4)  # HOLE is floor that was looked at, and has never given a reading


class Motion(Enum):
    """What the base was doing as a frame was taken, and so how well its pose is known."""

    STILL = auto()  # it can show that something has gone, anywhere in the image
    DRIVING = auto()  # only well inside the image, since what has gone from the rim may just have left the view
    TURNING = auto()  # nowhere


class FloorMap:
    """A column of layers on each cell of the odometry frame. Cells are rows [N, 2] of indices.

    `start` is where the base stood when the map began, or has since rested for long, and `pose` where it was last.
    """

    def __init__(self, body: Body) -> None:
        self._body = body
        self._top = body.height + HEADROOM
        count = max(math.ceil((self._top - LAYER) / LAYER), 1)
        self._thickness = max(self._top - LAYER, HEADROOM) / count
        self._heights = np.append(0, LAYER + self._thickness * (np.arange(count) + 0.5))
        self._begin(Pose(0, 0, 0), 0.0)
        self._is_placed = False

    def _begin(self, pose: Pose, seconds: float) -> None:
        self.pose = pose
        self.start = self._centre = pose.xy
        self._seconds = seconds
        self._rest = (pose.xy, seconds)  # where the base has stood, and since when
        self._is_placed = True
        self._age = 1.0  # so that 0, which stands for never, is already too old
        self._states = np.zeros((SIDE, SIDE, len(self._heights)), np.uint8)
        self._seen_at = np.zeros(self._states.shape, np.float32)
        self._clear_at = np.zeros((SIDE, SIDE), np.float32)  # the oldest sight of a column that is all free
        self._solid_at = np.zeros((SIDE, SIDE), np.float32)  # the newest sight of anything in it
        self._stood_at = np.zeros((SIDE, SIDE), np.float32)

    @property
    def age(self) -> float:
        """It grows by 1 in the time or the distance for which a sight is trusted."""
        return self._age

    def resume(self, pose: Pose, seconds: float) -> None:
        """As a goal begins. If the base was moved meanwhile, its odometry may have been reset, so all is forgotten."""
        moved = math.dist(pose.xy, self.pose.xy) > LEFT_ALONE_METRES
        turned = abs(wrap(pose.yaw - self.pose.yaw)) > LEFT_ALONE_RADIANS
        if moved or turned or not self._is_placed:
            self._begin(pose, seconds)
        elif seconds - self._rest[1] > TRUSTED_SECONDS / 2:  # the floor about it is about to be unknown again
            self.start = pose.xy
        self.stand(pose, seconds)

    def forget(self) -> None:
        """The next goal begins a new map."""
        self._is_placed = False

    def stand(self, pose: Pose, seconds: float) -> None:
        """The base is here now."""
        if np.abs(pose.xy - self._centre).max() > SIDE * CELL / 2 - 2 * REACH:
            self._begin(pose, seconds)
        self._age += max(seconds - self._seconds, 0) / TRUSTED_SECONDS
        self._age += math.dist(pose.xy, self.pose.xy) / TRUSTED_METRES
        self.pose = pose
        self._seconds = seconds
        if math.dist(pose.xy, self._rest[0]) > LEFT_ALONE_METRES:
            self._rest = (pose.xy, seconds)
        cells, distances = self._cells_about(pose.xy, self._body.radius + HALF_DIAGONAL)
        self._stood_at[*cells.T] = self._age
        beneath = cells[distances < self._body.radius - HALF_DIAGONAL]
        self._states[*beneath[self._solid_at[*beneath.T] > 0].T] = UNSEEN
        self._solid_at[*beneath.T] = 0

    def add(self, view: DepthView, motion: Motion) -> None:
        cells, ranges = self._cells_before(view)
        columns = self._columns(cells)
        floor = view.project(columns[:, 0])
        air = view.project(columns[:, 1:])
        near = ranges < GRAZING * view.origin[2]
        empty = np.column_stack([near & view.shows_floor(floor), view.sees_through(air, self._thickness)])

        states = self._states[*cells.T]
        seen_at = self._seen_at[*cells.T]
        gone = empty & (states == SOLID)
        if motion == Motion.DRIVING:
            gone &= np.column_stack([floor.well_in_view, air.well_in_view])
        if motion != Motion.TURNING:
            states[gone] = UNSEEN
        free = empty & np.column_stack([floor.in_view, air.in_view]) & (states != SOLID)
        states[free] = FREE
        seen_at[free] = self._age
        measurable = near & floor.well_in_view & (floor.distances > self._body.nearest_depth + NEAR_FRINGE)
        states[measurable & view.has_hole(floor) & (states[:, 0] == UNSEEN), 0] = HOLE
        drops = view.shows_drop(floor)
        states[drops, 0] = SOLID
        seen_at[drops, 0] = self._age
        self._states[*cells.T] = states
        self._seen_at[*cells.T] = seen_at
        self._sum_up(cells)

        solids = view.solids(REACH)
        own = np.hypot(*(solids[:, :2] - self.pose.xy).T) < self._body.radius
        self.add_solids(solids[~own & (solids[:, 2] < self._top)])

    def add_solids(self, points: np.ndarray) -> None:
        """Points [N, 3] that the body must keep clear of."""
        x, y = self._cells_at(points[:, :2]).T
        layers = np.ceil((points[:, 2] - LAYER) / self._thickness).clip(0, len(self._heights) - 1).astype(int)
        self._states[x, y, layers] = SOLID
        self._seen_at[x, y, layers] = self._age
        self._solid_at[x, y] = self._age
        self._clear_at[x, y] = 0

    def cells_between(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The cells of a rectangle with those corners."""
        first, last = self._cells_at(np.array([low, high]))
        return np.indices(last - first + 1).reshape(2, -1).T + first

    def centres(self, cells: np.ndarray) -> np.ndarray:
        return (cells - SIDE // 2) * CELL + self._centre

    def is_clear(self, cells: np.ndarray) -> np.ndarray:
        """Whether each was lately stood on, or shown to be floor with nothing above it up to the robot's height."""
        known_at = np.maximum(self._clear_at[*cells.T], self._stood_at[*cells.T])
        return self._is_trusted(known_at) & (self._solid_at[*cells.T] <= known_at)

    def is_suspect(self, cells: np.ndarray) -> np.ndarray:
        """Whether the last look at each, however long ago, showed an obstacle, a drop or no floor."""
        return (self._solid_at[*cells.T] > 0) | self.is_hole(cells)

    def is_hole(self, cells: np.ndarray) -> np.ndarray:
        """Whether each was looked at, has never given a reading, and was never stood on. It may be a dark drop."""
        return (self._states[*cells.T, 0] == HOLE) & (self._stood_at[*cells.T] == 0)

    def obstacles(self, low: np.ndarray | None = None, high: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Where [N, 2] obstacles and drops lately were, and the ages [N] of those sights, from 0 to 1."""
        corners = np.array([[0, 0], [SIDE - 1, SIDE - 1]]) if low is None else self._cells_at(np.array([low, high]))
        (x0, y0), (x1, y1) = corners
        cells = np.argwhere(self._is_trusted(self._solid_at[x0 : x1 + 1, y0 : y1 + 1])) + corners[0]
        return self.centres(cells), self._age - self._solid_at[*cells.T]

    def unseen_points(self, cells: np.ndarray) -> np.ndarray:
        """The points [N, 3] that depth has still to show, for these cells to be clear."""
        cells = cells[~self.is_clear(cells)]
        shown = (self._states[*cells.T] == FREE) & self._is_trusted(self._seen_at[*cells.T])
        return self._columns(cells)[~shown]

    def _is_trusted(self, ages: np.ndarray) -> np.ndarray:
        return ages > self._age - 1

    def _sum_up(self, cells: np.ndarray) -> None:
        states = self._states[*cells.T]
        seen_at = self._seen_at[*cells.T]
        self._clear_at[*cells.T] = np.where(states == FREE, seen_at, 0).min(1)
        self._solid_at[*cells.T] = np.where(states == SOLID, seen_at, 0).max(1)

    def _cells_at(self, places: np.ndarray) -> np.ndarray:
        return (np.rint((places - self._centre) / CELL).astype(int) + SIDE // 2).clip(0, SIDE - 1)

    def _cells_about(self, place: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
        """The cells of a disc, and their distances from its centre."""
        cells = self.cells_between(place - radius, place + radius)
        distances = np.hypot(*(self.centres(cells) - place).T)
        return cells[distances < radius], distances[distances < radius]

    def _cells_before(self, view: DepthView) -> tuple[np.ndarray, np.ndarray]:
        """The cells within reach whose bearing the image may cover, and their ranges."""
        cells, ranges = self._cells_about(view.origin[:2], REACH)
        lens = view.lens
        corners = lens.rays(np.array([(x, y) for x in (0, lens.width) for y in (0, lens.height)]))
        outwards = (corners @ view.camera[:3, :3].T)[:, :2]
        heading = Pose.under(view.camera).matrix[:2, 0]
        widest = (outwards @ heading / np.linalg.norm(outwards, axis=1)).min()
        if widest <= 0:  # it sees the floor straight below it, and so all bearings
            return cells, ranges
        before = (self.centres(cells) - view.origin[:2]) @ heading >= widest * ranges
        return cells[before], ranges[before]

    def _columns(self, cells: np.ndarray) -> np.ndarray:
        """The middle [N, layers, 3] of each layer."""
        points = np.empty((len(cells), len(self._heights), 3))
        points[..., :2] = self.centres(cells)[:, None]
        points[..., 2] = self._heights
        return points
