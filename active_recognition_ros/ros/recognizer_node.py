"""The `recognizer` node: the `recognize` action."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle

from active_recognition_ros.geometry import Body
from active_recognition_ros.recognition.confidence import Answer
from active_recognition_ros.recognition.recognizer import Recognizer
from active_recognition_ros.robot.driver import Limits
from active_recognition_ros.robot.goal import Goal, Report
from active_recognition_ros.robot.interface import Outcome
from active_recognition_ros.robot.mission import Mission
from active_recognition_ros.ros.ros_robot import RosRobot, SensorSettings
from owod_ros.ros.messages import to_point
from owod_ros.ros.node import ModelNode, declare, offload, run_node, to_seconds
from owod_ros.settings import setting
from second_look.action import Recognize
from second_look.msg import Hypothesis


@dataclass(frozen=True)
class RecognizerSettings:
    policy: str = setting("", "A folder made by `train policy`. Default: the shipped one.")


class RecognizerNode(ModelNode):
    """Goals run one at a time on a worker. Their state changes only on the executor, so a cancel cannot race one."""

    def __init__(self, **options: Any) -> None:
        super().__init__("recognizer", **options)
        self._settings = declare(self, RecognizerSettings)
        self._body, self._limits = declare(self, Body), declare(self, Limits)
        self._robot = RosRobot(self, self._body, declare(self, SensorSettings))
        self._recognizer: Recognizer | None = None
        self._missions: dict[bytes, Mission] = {}
        self._worker = ThreadPoolExecutor(1)
        self._server: ActionServer | None = None

    def load(self) -> None:
        torch.set_num_threads(1)  # the policy is tiny; the encoder has its own threads
        policy = Path(self._settings.policy).expanduser() if self._settings.policy else None
        self._recognizer = Recognizer(policy, self.model_settings.device, self.model_settings.threads)
        self.get_logger().info(f"{self._recognizer.encoder.name} on {self._recognizer.encoder.device}")
        self._server = self._server or ActionServer(
            self,
            Recognize,
            "recognize",
            self._execute,
            goal_callback=lambda _: GoalResponse.ACCEPT if self.active else GoalResponse.REJECT,
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
        )

    def unload(self) -> None:
        self._recognizer = None

    def pause(self) -> None:
        self._interrupt_all("the recognizer was deactivated or shut down")

    def is_busy(self) -> bool:
        return bool(self._missions)

    def _interrupt_all(self, reason: str) -> None:
        for mission in self._missions.values():
            mission.interrupt(Outcome.PREEMPTED, reason)

    def _accept(self, handle: ServerGoalHandle) -> None:
        assert self._recognizer is not None
        self._interrupt_all("a new goal took over")
        goal = _to_goal(handle.request)
        self._missions[_key(handle)] = Mission(goal, self._robot, self._recognizer, self._body, self._limits)
        handle.execute()

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if _key(handle) not in self._missions:
            return CancelResponse.REJECT
        self._missions[_key(handle)].interrupt(Outcome.CANCELED, "canceled")
        return CancelResponse.ACCEPT

    async def _execute(self, handle: ServerGoalHandle) -> Recognize.Result:
        report = await offload(self, self._worker, self._missions[_key(handle)].run, partial(_send_feedback, handle))
        del self._missions[_key(handle)]
        result = self._to_result(report)
        if handle.is_cancel_requested:
            result.outcome, result.message, result.label = Recognize.Result.CANCELED, "canceled", ""
            handle.canceled()
        elif result.outcome <= Outcome.UNSURE:
            handle.succeed()
        else:
            handle.abort()
        if handle.request.learn:
            result.message += (
                "; nothing was learned, because `learn` is not supported; use the detector's `teach` service"
            )
        self.get_logger().info(f"{Outcome(result.outcome).name}: {result.message}")
        return result

    def _to_result(self, report: Report) -> Recognize.Result:
        result = Recognize.Result(
            outcome=int(report.outcome),
            message=report.message,
            target_id=report.target_id,
            steps=report.steps,
            distance=report.distance,
        )
        if report.answer:
            result.top, result.confidence = _hypotheses(report.answer), report.answer.confidence
            result.label = report.answer.label if report.outcome == Outcome.CONFIDENT else ""
        if report.position is not None:
            result.has_position, result.position.point = True, to_point(report.position)
            result.position.header = self._robot.odometry_header
        return result


def _key(handle: ServerGoalHandle) -> bytes:
    return bytes(handle.goal_id.uuid)


def _to_goal(request: Recognize.Goal) -> Goal:
    default = Goal()
    return Goal(
        labels=list(request.labels),
        target_id=request.target_id,
        target_box=request.target_box.astype(float) if request.target_box.any() else None,
        target_stamp=to_seconds(request.target_stamp) or None,
        min_confidence=request.min_confidence or default.min_confidence,
        max_steps=request.max_steps or default.max_steps,
        time_allowance=to_seconds(request.time_allowance) or default.time_allowance,
        hold_still=request.hold_still,
    )


def _hypotheses(answer: Answer) -> list[Hypothesis]:
    return [Hypothesis(label=label, score=score) for label, score in answer.top]


def _send_feedback(handle: ServerGoalHandle, step: int, move: str, answer: Answer) -> None:
    handle.publish_feedback(Recognize.Feedback(step=step, move=move, top=_hypotheses(answer)))


if __name__ == "__main__":
    run_node(RecognizerNode)
