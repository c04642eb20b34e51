"""Decides what a survey does next, and when it is over."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from active_recognition_ros.behaviors.recognize import Equipment, RecognizeBehavior
from active_recognition_ros.behaviors.runner import GoalRun, join_notes
from active_recognition_ros.behaviors.survey.goal import (
    COMPLETE,
    INCOMPLETE,
    NOT_FOUND,
    Activity,
    Progress,
    SurveyGoal,
    SurveyReport,
)
from active_recognition_ros.behaviors.survey.lessons import SurveyLessons
from active_recognition_ros.behaviors.survey.listing import Listed, MapWatch
from active_recognition_ros.behaviors.survey.pictures import PictureWatch
from active_recognition_ros.behaviors.survey.tour import Errand, Tour, first_of_shortest_round
from active_recognition_ros.behaviors.survey.tours import make_tour
from active_recognition_ros.object_map.records import FoundObject
from active_recognition_ros.robot.goal import Goal
from active_recognition_ros.robot.interface import Ending, Outcome, Stopped
from active_recognition_ros.robot.navigator import Ticks
from active_recognition_ros.robot.orbit_mover import NoWay
from owod_ros.errors import InputError

MOVES_A_LOOK = 1  # by the policy, at one object. It arrives with the views that it took on its way.
MOST_APPROACHES = 3  # to one object, if they are blocked
CONFIRMED = 0.7  # the score of a match with the description, after a close look
CALLED_SO = 1.0  # that of an object whose confident name is the description
SPARE_SECONDS = 2.0  # of the allowance, in which to brake
LOST = (Outcome.TARGET_LOST, Outcome.NO_TARGET)  # these end one look, and not the survey

Feedback = Callable[[Progress], None]


class _TimeIsUp(Exception):
    """Only the time to stop, or to return, is left."""


class SurveyBehavior:
    def __init__(
        self,
        run: GoalRun,
        goal: SurveyGoal,
        equipment: Equipment,
        feedback: Feedback = lambda _: None,
    ) -> None:
        assert equipment.objects is not None
        self._run = run
        self._clock = run.robot.clock
        self._goal = goal
        self._equipment = equipment
        self._feedback = feedback
        self._map = MapWatch(equipment.objects, self._clock, run.check, goal.description)
        self._pictures = PictureWatch(run, self._map)
        self._approaches: Counter[int] = Counter()  # by object id
        self._looked_at: set[int] = set()
        self._activity = Activity.EXPLORING
        self._began: float | None = None
        self._seconds = 0.0
        self._errands_done = 0
        self._share = 0.0
        self._looks_distance = 0.0  # metres that the tour does not know of
        self._lessons = SurveyLessons(run, equipment)
        self.time_allowance = goal.time_allowance
        self.tour: Tour | None = None
        self.errand: Errand | None = None
        self.errands: list[Errand] = []  # all that were open when that one was chosen

    def validate(self) -> None:
        limits = self._equipment.limits
        self._equipment = replace(
            self._equipment, limits=replace(limits, max_range=self._goal.range_within(limits.max_range))
        )

    def prepare(self) -> None:
        self._began = self._clock.seconds()
        self._map.renew()  # which fails if there is no map, or the description cannot be read
        self._equipment.recognizer.concepts(self._map.listing.labels, self._run.check)

    def act(self) -> Ending:
        first_picture = self._pictures.first()
        if reason := self._why_it_stays():
            self._pictures.wait_until_listed()
            return self._found() or Ending(INCOMPLETE, f"it saw only what is before it: {reason}")
        tour = self.tour = make_tour(self._run, self._equipment)
        tour.note_picture(first_picture)
        try:
            ending = self._run_errands(tour)
        except _TimeIsUp:
            tour.rest()
            ending = Ending(INCOMPLETE, "the time ran out")
        if self._goal.return_to_start:
            self._return(tour)
        return ending

    def follow_up(self) -> None:
        self._map.name_all()
        if self._goal.learn:
            self._lessons.give(self._map.listing.objects)
        self._keep_time()

    def report(self, ending: Ending) -> SurveyReport:
        objects = [] if self._has_odometry_jumped else [each.record for each in self._map.listing.objects]
        named = sum(record.is_known for record in objects)
        tally = f"{len(objects)} objects, of which {named} are named" if ending.outcome.is_success else ""
        return SurveyReport(
            outcome=ending.outcome,
            message=join_notes(ending.message, tally, self._lessons.note),
            objects=objects,
            match=None if self._has_odometry_jumped else self._confirmed_match(),
            learned=self._lessons.learned,
            distance=self._distance,
            seconds=self._seconds,
        )

    def _why_it_stays(self) -> str:
        if self._equipment.limits.dry_run:
            return "this is a dry run, and the next move would be a look all round"
        return self._run.robot.interlock.why_unmovable()

    def _run_errands(self, tour: Tour) -> Ending:
        self._carry_out(tour, tour.begin(), lambda: not self._is_match_pending())
        while not (found := self._found()):
            self.errand = self._next_errand(tour)
            if self.errand is None:
                self._map.name_all()  # which may cast doubt on a name, or bring a match
                self.errand = self._next_errand(tour)
            if self.errand is None:
                return self._found() or self._nothing_left(tour)
            self._run_errand(tour, self.errand)
            self._errands_done += 1
        return found

    def _next_errand(self, tour: Tour) -> Errand | None:
        self.errands = tour.errands([each for each in self._map.listing.objects if self._needs_a_look(each)])
        match_ids = self._match_ids()
        to_matches = [errand for errand in self.errands if errand.target and errand.target.record.id in match_ids]
        to_lookouts = [errand for errand in self.errands if errand.target is None]
        self._share = max(self._share, self._errands_done / (self._errands_done + len(self.errands) or 1))
        # A search first goes where it has not looked. Only then may an unsure object still turn out to be the thing.
        candidates = to_matches or (to_lookouts if self._goal.description else []) or self.errands
        return first_of_shortest_round(candidates) if candidates else None

    def _run_errand(self, tour: Tour, errand: Errand) -> None:
        if errand.target is None:
            self._turn_to(Activity.EXPLORING)
            pending_before = self._is_match_pending()  # one that cannot be got at
            self._carry_out(tour, tour.travel(errand), lambda: pending_before or not self._is_match_pending())
            return
        object_id = errand.target.record.id

        def is_still_wanted() -> bool:
            target = self._map.listing.get(object_id)
            return target is not None and self._is_in_doubt(target)

        self._turn_to(Activity.APPROACHING)
        self._approaches[object_id] += 1
        if self._carry_out(tour, tour.travel(errand), is_still_wanted) and tour.has_arrived:
            self._look_at(tour, object_id)

    def _carry_out(self, tour: Tour, motion: Ticks, is_wanted: Callable[[], bool]) -> bool:
        """Returns, with the robot at rest, whether the motion came to its end."""
        is_over = True
        for _ in motion:
            self._keep_up(tour)
            if not is_wanted() or self._found():
                is_over = False
                break
        tour.rest()
        return is_over

    def _look_at(self, tour: Tour, object_id: int) -> None:
        self._turn_to(Activity.LOOKING)
        self._looked_at.add(object_id)
        goal = Goal(self._map.listing.labels, object_id=object_id, max_steps=MOVES_A_LOOK)
        look = RecognizeBehavior(self._run, goal, self._equipment, lambda *_: self._keep_up(tour), tour.navigator)
        try:
            look.prepare()
            look.act()
            tour.rest()
            look.follow_up()
        except (InputError, NoWay):  # the object has left the map meanwhile, or the way round it is blocked
            pass
        except Stopped as stop:
            if stop.outcome not in LOST:
                raise
        finally:
            if tour.navigator is None:
                self._looks_distance += look.world.mover.distance
        if self._has_odometry_jumped:  # a look that already has its answer passes over that
            raise Stopped(Outcome.SENSOR_STALE, "the odometry jumped")
        tour.rest()
        self._map.renew(object_id)

    def _return(self, tour: Tour) -> None:
        self.errand = None
        self._turn_to(Activity.RETURNING)
        for _ in tour.go_home():
            self._keep_up(tour)
        tour.rest()
        if not tour.has_arrived:
            raise Stopped(Outcome.BLOCKED, "the survey is over, but there is no way back to its start")

    def _keep_up(self, tour: Tour) -> None:
        """Between two commands: takes in the news, passes on the progress, and minds the time."""
        if depth := self._pictures.next():
            tour.note_picture(depth)
        self._keep_time()
        if self._map.poll():
            self._send_progress()
        reserve = SPARE_SECONDS + (tour.seconds_home() if self._goal.return_to_start else 0.0)
        if self._activity != Activity.RETURNING and self._seconds > self.time_allowance - reserve:
            raise _TimeIsUp

    def _turn_to(self, activity: Activity) -> None:
        self._activity = activity
        self._send_progress()

    def _keep_time(self) -> None:
        assert self._began is not None
        self._seconds = self._clock.seconds() - self._began

    def _send_progress(self) -> None:
        objects = self._map.listing.objects
        target = self.errand.target if self.errand else None
        progress = Progress(
            activity=self._activity,
            object_id=target.record.id if target else 0,
            share=self._share,
            objects=len(objects),
            named=sum(each.record.is_known for each in objects),
            distance=self._distance,
            seconds=self._seconds,
        )
        self._feedback(progress)

    @property
    def _distance(self) -> float:
        return self._looks_distance + (self.tour.distance if self.tour else 0.0)

    @property
    def _has_odometry_jumped(self) -> bool:
        navigator = self.tour.navigator if self.tour else None
        return navigator is not None and navigator.has_odometry_jumped

    def _needs_a_look(self, listed: Listed) -> bool:
        return self._is_in_doubt(listed) and self._approaches[listed.record.id] < MOST_APPROACHES

    def _is_in_doubt(self, listed: Listed) -> bool:
        if listed.record.id in self._looked_at:
            return False
        return not listed.record.is_known or listed.record.id in self._match_ids()

    def _match_ids(self) -> set[int]:
        return {match.object.id for match in self._map.listing.matches}

    def _is_match_pending(self) -> bool:
        return any(self._approaches[object_id] == 0 for object_id in self._match_ids())

    def _confirmed_match(self) -> FoundObject | None:
        """One that an earlier goal mapped may have gone, so it must have been seen in this one."""
        for match in self._map.listing.matches:
            listed = self._map.listing.get(match.object.id)
            enough = CONFIRMED if match.object.id in self._looked_at else CALLED_SO
            if listed and listed.is_fresh and match.score >= enough:
                return match
        return None

    def _found(self) -> Ending | None:
        match = self._confirmed_match()
        return Ending(COMPLETE, f"found: object {match.object.id}") if match else None

    def _nothing_left(self, tour: Tour) -> Ending:
        if tour.why_limited:
            return Ending(INCOMPLETE, f"it looked only from where it stands: {tour.why_limited}")
        if self._goal.description:
            return Ending(NOT_FOUND, "nothing within reach fits the description")
        return Ending(COMPLETE, "nothing is left that is worth the trip")
