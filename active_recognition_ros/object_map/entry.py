"""All that the map knows of one thing."""

import functools
import math
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from active_recognition_ros.object_map.appearance import Appearance
from active_recognition_ros.object_map.cloud import Cloud
from active_recognition_ros.object_map.kept_views import KeptView, best_views
from owod_ros.detection.vocabulary import name_key

# A thing is listed once it has been seen this often, with scores that add up to this much.
FEWEST_SIGHTINGS = 3
LEAST_SUPPORT = 1.1
# Its mean support, over its sightings and over all the pictures that showed its place plainly.
LEAST_MEAN = 0.27
LEAST_PRESENCE = 0.15
PERSISTENT = 8  # sightings, beyond which their number makes up for weak scores
ESTABLISHED = 4.0  # the support from which only depth, and not a detector that misses it, can take it off the list
# A stretch of floor gets a box now and then. So a large, level thing such as a rug needs more support.
FLOOR_PATCH = 0.7  # metres
MOSTLY_LEVEL = 0.6  # see `Cloud.level_share`
FLAT_THING = 8.0
SPANS_KEPT = 40  # past this, every other one goes
LARGE_SPAN = 0.75  # the quantile that is taken for its size, since a hidden object has small boxes
WIDEST_REACH = 0.8  # of its boxes' span: what lies farther from an object's middle is a neighbour's

# Motion is a fading sum of the shares of its surface that each sighting found vacated.
MOTION_MEMORY = 0.6
MOVING = 0.35
AT_REST = 0.2
# Noise vacates thin parts too, so a moving thing must also have left its place by this much.
LEAST_WAY = 0.15  # metres
LEAST_WAY_SHARE = 0.4  # of its length

_cached_key = functools.lru_cache(maxsize=4096)(name_key)  # each search asks it of every object


@dataclass(frozen=True, eq=False)
class Naming:
    """What an object's views say that it is."""

    label: str  # empty unless it is confident
    top: list[tuple[str, float]]
    support: float  # that the entry had then
    feature: np.ndarray  # [D], the fused views
    meaning: np.ndarray  # [D], the embeddings of the built-in names, weighed by their chances
    best_match: float  # the cosine of `feature` with the built-in name that fits it best


@dataclass(eq=False)
class MapEntry:
    key: int  # in order of their first sightings. Most entries never become objects.
    frame: str
    is_frame_lasting: bool  # whether the frame means the same after a restart
    cloud: Cloud
    appearance: Appearance
    views: list[KeptView]
    first_seen: float  # stamps
    last_seen: float
    first_picture: int  # the map's own count of pictures, which never goes back as stamps may
    last_picture: int
    travelled: float  # the map's odometer, when the place was last known to be right
    nearest: float  # metres from which it has been seen
    support: float  # the sum of its sightings'
    id: int = 0  # given when it is first listed
    first_travelled: float = 0.0  # the odometer at its first sighting
    last_standing: int = 0  # the last picture whose depth showed it in its place, though no box did
    revision: int = 0  # the inventory's, when it last changed
    sightings: int = 1
    misses: int = 0  # pictures that showed its place plainly, and had no box on it
    emptiness: float = 0.0  # the evidence that depth goes through its place, since it was last seen
    spans: list[float] = field(default_factory=list)  # of a sample of its boxes
    motion: float = 0.0
    rested_at: np.ndarray | None = None  # its centre before its motion began
    is_moving: bool = False
    is_part: bool = False  # of another object, by the evidence so far
    seen_with: Counter[int] = field(default_factory=Counter)  # by a neighbour's key: pictures with a box for each
    seen_beside: Counter[int] = field(default_factory=Counter)  # those of them in which the boxes lay side by side
    is_current: bool = True  # false if its frame has since been reset or lost
    is_gone: bool = False  # it is remembered for a while, in case it turns up elsewhere
    is_removed: bool = False  # by the user. It goes on taking its sightings, so that it is not mapped again.
    given_name: str = ""  # by the user
    answer: tuple[str, float] | None = None  # of a `recognize` goal that was confident, with its confidence
    naming: Naming | None = None
    is_named: bool = False  # whether `naming` still rests on the present views and evidence

    @property
    def mean_score(self) -> float:
        return self.appearance.weight / self.sightings

    @property
    def span(self) -> float:
        """Metres along the diagonal of a box that holds all of it."""
        return self.spans[int(LARGE_SPAN * len(self.spans))]

    @property
    def is_plausible(self) -> bool:
        is_strong = self.support >= LEAST_MEAN * min(self.sightings, PERSISTENT)
        return is_strong and self.support >= LEAST_PRESENCE * (self.sightings + self.misses)

    @property
    def is_listed(self) -> bool:
        if self.is_gone or self.is_removed or self.is_moving:
            return False
        if self.given_name:
            return True
        return not self.is_part and (self.answer is not None or self._is_proven)

    @property
    def _is_proven(self) -> bool:
        if self.sightings < FEWEST_SIGHTINGS or self.support < LEAST_SUPPORT or not self.is_plausible:
            return False
        may_be_floor = self.cloud.length >= FLOOR_PATCH and self.cloud.level_share >= MOSTLY_LEVEL
        return self.support >= FLAT_THING or not may_be_floor

    def is_called(self, key: str) -> bool:
        """Whether that is the `name_key` of a name that it was given, or that a goal or the detector was sure of."""
        told = self.given_name or (self.answer[0] if self.answer else "")
        name = told or (self.naming.label if self.naming else "")
        return bool(name) and _cached_key(name) == key

    def forget_features(self) -> None:
        self.naming = None
        for view in self.views:
            view.feature = None

    def miss(self) -> None:
        if self.support < ESTABLISHED:
            self.misses += 1

    def note_motion(self, vacated: float) -> None:
        """Call it at each sighting, before the surface is brought up to date."""
        if self.motion < AT_REST or self.rested_at is None:
            self.rested_at = self.cloud.centre
        self.motion = MOTION_MEMORY * self.motion + vacated
        way = math.dist(self.rested_at, self.cloud.centre)
        if self.motion > MOVING and way > max(LEAST_WAY, LEAST_WAY_SHARE * self.cloud.length):
            self.is_moving = True
        elif self.motion < AT_REST:
            self.is_moving = False

    def reshape(self, cloud: Cloud, spans: list[float]) -> None:
        """A surface that took in all that its boxes held would creep over its neighbours."""
        self.spans = sorted([*self.spans, *spans])
        if len(self.spans) > SPANS_KEPT:
            self.spans = self.spans[1::2]
        self.cloud = cloud.trimmed(WIDEST_REACH * self.span)

    def keep(self, views: list[KeptView]) -> None:
        best = best_views([*self.views, *views], self.cloud.centre)
        self.is_named &= best == self.views
        self.views = best

    def move(self, motion: np.ndarray) -> None:
        """`motion` [4, 4] carries it, and the places from which it was seen."""
        self.cloud = self.cloud.moved(motion)
        self.rested_at = None
        self.views = [replace(view, camera=motion @ view.camera) for view in self.views]

    def take_identity(self, other: "MapEntry") -> None:
        """The two are one object. What users know it by, and what they said of it, lives on in this one."""
        self.id = min(filter(None, (self.id, other.id)), default=0)
        self.given_name = self.given_name or other.given_name
        self.answer = self.answer or other.answer
        self.is_removed |= other.is_removed and other.support > self.support
        self.support += other.support
        self.sightings += other.sightings
        self.appearance.add(other.appearance)
        if other.first_picture < self.first_picture:
            self.first_picture = other.first_picture
            self.first_seen = other.first_seen
        if other.last_picture > self.last_picture:
            self.last_picture = other.last_picture
            self.last_seen = other.last_seen
        self.is_named = False
