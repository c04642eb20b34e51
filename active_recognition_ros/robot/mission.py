"""One goal from start to report. Whatever happens, the robot is still before the report is made."""

import logging
from collections.abc import Callable

from active_recognition_ros.geometry import Body
from active_recognition_ros.recognition.confidence import Answer
from active_recognition_ros.recognition.orbit import MOVES
from active_recognition_ros.recognition.recognizer import Recognizer
from active_recognition_ros.robot.driver import Driver, Limits
from active_recognition_ros.robot.goal import Goal, Report
from active_recognition_ros.robot.interface import Outcome, Robot, Stopped
from active_recognition_ros.robot.world import RobotWorld
from owod_ros.errors import InputError

_log = logging.getLogger(__name__)


class Mission:
    def __init__(self, goal: Goal, robot: Robot, recognizer: Recognizer, body: Body, limits: Limits) -> None:
        self._goal, self._robot, self._recognizer = goal, robot, recognizer
        self._driver = Driver(robot, body, limits, self._check)
        self._world = RobotWorld(robot, self._driver, recognizer.encoder, goal, self._check)
        self._deadline = robot.seconds() + goal.time_allowance
        self._interruption: Stopped | None = None
        self._answer: Answer | None = None
        self._steps = 0

    def interrupt(self, outcome: Outcome, message: str) -> None:
        """From any thread. The first reason stands."""
        self._interruption = self._interruption or Stopped(outcome, message)

    def run(self, feedback: Callable[[int, str, Answer], None]) -> Report:
        """`feedback` gets each step's number, the move that led to it, and the answer so far."""
        try:
            try:
                outcome, message = self._look(feedback)
            finally:
                self._driver.finish()
        except Stopped as stop:
            outcome, message = stop.outcome, str(stop)
        except Exception as error:
            _log.exception("the goal failed")
            outcome, message = Outcome.ERROR, f"{type(error).__name__}: {error}"
        position = self._world.target.centre if self._world.target else None
        return Report(
            outcome, message, self._answer, self._world.target_id, position, self._steps, self._driver.distance
        )

    def _look(self, feedback: Callable[[int, str, Answer], None]) -> tuple[Outcome, str]:
        goal = self._goal
        try:
            goal.validate()
            concepts = self._recognizer.concepts(goal.labels)
        except InputError as error:
            return Outcome.INVALID_GOAL, str(error)
        self._check()
        moves = 0 if goal.hold_still else goal.max_steps
        for step, answer in self._recognizer.explore(self._world, concepts, goal.min_confidence, moves):
            self._answer, self._steps = answer, step.number
            feedback(step.number, "look" if step.move is None else list(MOVES)[int(step.move)], answer)
        if answer.confident:
            return Outcome.CONFIDENT, f"recognised: {answer.label}"
        if answer.rejected:
            return Outcome.NONE_OF_THESE, "the object is none of the labels"
        reason = self._world.why_stuck or ("it was told to hold still" if goal.hold_still else "the steps ran out")
        return Outcome.UNSURE, f"not confident, and {reason}"

    def _check(self) -> None:
        if self._interruption:
            raise self._interruption
        if self._robot.seconds() > self._deadline:
            raise Stopped(Outcome.UNSURE, "not confident, and the time ran out")
