"""The action server against the bridge, as separate processes. Goals carry a box, so no detector is needed."""

import signal

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Twist, TwistStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav_msgs.msg import Odometry
from rclpy.action import ActionClient
from std_srvs.srv import Trigger

from active_recognition_ros.robot.interface import Outcome
from active_recognition_ros.ros.processes import Sandbox
from owod_ros.ros.inputs import Topic
from second_look.action import Recognize

Result = Recognize.Result


class Client:
    def __init__(self, sandbox, studio, folder, stamped=False):
        self.sandbox, self.commands, self.feedback = sandbox, [], []
        studio.room(studio.item("chair")).save(folder / "room.json")
        sandbox.start("sim_bridge", {"scene": str(folder / "room.json"), "stamped_velocity": stamped})
        sandbox.start("recognizer")
        node = sandbox.node
        self.action, self.odometry = ActionClient(node, Recognize, "recognize"), Topic(node, Odometry, "odom")
        kind = TwistStamped if stamped else Twist
        node.create_subscription(kind, "cmd_vel", lambda m: self.commands.append(m.twist if stamped else m), 100)
        self.until(lambda: self.action.server_is_ready() and node.count_publishers("cmd_vel") and self.odometry.latest)
        sandbox.wait(lambda: False, 1.5)

    def until(self, done):
        assert self.sandbox.wait(done, 90), self.sandbox.log("recognizer")

    def result(self, future):
        self.until(future.done)
        return future.result()

    def call(self, kind, name, **fields):
        client = self.sandbox.node.create_client(kind, name)
        self.until(client.service_is_ready)
        return self.result(client.call_async(kind.Request(**fields)))

    def send(self, **fields):
        defaults = {"labels": ["chair", "bed"], "target_box": [265.0, 255.0, 375.0, 470.0], "min_confidence": 1.0}
        goal = Recognize.Goal(**defaults | fields)
        return self.result(self.action.send_goal_async(goal, lambda message: self.feedback.append(message.feedback)))

    def start_moving(self):
        handle = self.send()
        outcome = handle.get_result_async()
        self.until(lambda: self.commands and (self.commands[-1].linear.x > 0.1 or outcome.done()))
        assert not outcome.done(), outcome.result().result.message
        return handle, outcome

    def assert_stopped(self):
        self.sandbox.wait(lambda: False, 0.3)
        assert self.commands[-1] == Twist()


@pytest.fixture(scope="module")
def shared_client(tmp_path_factory, studio, recognizer):
    folder = tmp_path_factory.mktemp("nodes")
    with Sandbox(folder) as sandbox:
        yield Client(sandbox, studio, folder)


@pytest.fixture
def client(shared_client):
    shared_client.call(Trigger, "sim_bridge/reset")
    shared_client.sandbox.wait(lambda: False, 0.6)
    shared_client.commands.clear()
    shared_client.feedback.clear()
    return shared_client


def test_the_outcomes_are_the_actions_own():
    assert all(getattr(Result, outcome.name) == outcome for outcome in Outcome)


def test_a_confident_answer_succeeds_and_leaves_cmd_vel_to_others(client):
    response = client.result(client.send(min_confidence=0.9).get_result_async())
    result = response.result
    assert (response.status, result.outcome, result.label) == (GoalStatus.STATUS_SUCCEEDED, Result.CONFIDENT, "chair")
    assert result.position.header.frame_id == "odom"
    assert np.hypot(result.position.point.x, result.position.point.y) < 0.25
    assert not client.commands


def test_each_step_sends_feedback(client):
    result = client.result(client.send(max_steps=1).get_result_async()).result
    assert (result.outcome, result.label, result.steps, result.top[0].label) == (Result.UNSURE, "", 1, "chair")
    assert [feedback.step for feedback in client.feedback] == [0, 1] and result.distance > 0.4
    client.assert_stopped()


def test_cancel_stops_the_robot(client):
    handle, outcome = client.start_moving()
    handle.cancel_goal_async()
    response = client.result(outcome)
    assert (response.status, response.result.outcome) == (GoalStatus.STATUS_CANCELED, Result.CANCELED)
    client.assert_stopped()
    assert client.odometry.latest.twist.twist == Twist()


def test_cancel_racing_success_ends_one_way_or_the_other(client):
    for delay in (0, 0.05, 0.1, 0.15, 0.2, 0.3):
        handle = client.send(min_confidence=0.9)
        client.sandbox.wait(lambda: False, delay)
        handle.cancel_goal_async()
        response = client.result(handle.get_result_async())
        assert (response.status, response.result.outcome) in [
            (GoalStatus.STATUS_CANCELED, Result.CANCELED),
            (GoalStatus.STATUS_SUCCEEDED, Result.CONFIDENT),
        ]


def test_a_new_goal_preempts_and_stops_the_robot(client):
    _, first = client.start_moving()
    second = client.send(hold_still=True).get_result_async()
    assert client.result(first).result.outcome == Result.PREEMPTED
    assert client.result(second).status == GoalStatus.STATUS_SUCCEEDED
    client.assert_stopped()


def test_a_malformed_goal_is_aborted_and_the_next_one_works(client):
    response = client.result(client.send(min_confidence=float("nan")).get_result_async())
    assert (response.status, response.result.outcome) == (GoalStatus.STATUS_ABORTED, Result.INVALID_GOAL)
    assert client.result(client.send(min_confidence=0.9).get_result_async()).result.label == "chair"


def test_deactivation_stops_the_robot_and_refuses_goals(client):
    def change(transition):
        assert client.call(ChangeState, "recognizer/change_state", transition=Transition(id=transition)).success

    _, outcome = client.start_moving()
    change(Transition.TRANSITION_DEACTIVATE)
    assert client.result(outcome).result.outcome == Result.PREEMPTED
    client.assert_stopped()
    assert not client.send().accepted
    change(Transition.TRANSITION_ACTIVATE)


def test_stale_sensors_stop_the_robot(client):
    _, outcome = client.start_moving()
    bridge = client.sandbox.processes["sim_bridge"]
    bridge.send_signal(signal.SIGSTOP)
    try:
        assert client.result(outcome).result.outcome == Result.SENSOR_STALE
        client.assert_stopped()
    finally:
        bridge.send_signal(signal.SIGCONT)


@pytest.mark.parametrize(("number", "stamped"), [(signal.SIGINT, False), (signal.SIGTERM, True)])
def test_a_signal_stops_the_robot_with_either_velocity_type(sandbox, studio, tmp_path, number, stamped):
    client = Client(sandbox, studio, tmp_path, stamped)
    _, outcome = client.start_moving()
    sandbox.processes["recognizer"].send_signal(number)
    assert client.result(outcome).result.outcome == Result.PREEMPTED
    client.assert_stopped()
    assert sandbox.processes["recognizer"].wait(20) == 0
