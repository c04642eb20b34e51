"""Listens to a robot as our nodes would, and says what to change. It publishes nothing that could move it."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.exceptions import NameValidationException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from rclpy.validate_namespace import validate_namespace
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import Image, JointState, LaserScan
from trajectory_msgs.msg import JointTrajectory

from owod_ros.errors import InputError
from owod_ros.ros.calibration import HAS_TF, to_matrix
from owod_ros.ros.decoding import decode_colour, decode_depth, encoding_of, size_of
from owod_ros.ros.health import explain_clock, explain_silence, is_best_effort
from owod_ros.ros.inputs import DEPTH_SKEW, Camera, Topic, type_name

OK, WARNING, ERROR = "ok", "warning", "error"  # a warning costs a feature, and an error leaves nothing that works
LARGE = 500_000  # bytes: Fast DDS's default shared-memory segment


class Finding(NamedTuple):
    level: str
    check: str
    message: str


def examine(
    topics: Mapping[str, str], namespace: str, sim_time: bool, motion: str, head_joints: Sequence[str], seconds: float
) -> list[Finding]:
    """`topics` are remappings. `motion` is the recognizer's parameter."""
    context = rclpy.Context()
    try:
        validate_namespace("/" + namespace.removeprefix("/"))
        for topic in topics.values():
            validate_topic_name(topic)
        arguments = [word for pair in topics.items() for word in ("-r", ":=".join(pair))]
        rclpy.init(args=["--ros-args", *arguments], context=context, signal_handler_options=SignalHandlerOptions.NO)
        clock = [Parameter("use_sim_time", value=sim_time)]
        node = Node("second_look_doctor", context=context, namespace=namespace, parameter_overrides=clock)
        doctor, executor = Doctor(node, motion, head_joints), SingleThreadedExecutor(context=context)
        executor.add_node(node)
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            executor.spin_once(timeout_sec=0.05)
        findings = list(doctor.findings())
        node.destroy_node()
        return findings
    except NameValidationException as error:
        raise InputError(" ".join(str(error).replace("^", "").split())) from None
    finally:
        context.try_shutdown()


class Doctor:
    def __init__(self, node: Node, motion: str, head_joints: Sequence[str]) -> None:
        self._node, self._motion, self._head_joints = node, motion, head_joints
        self._arrivals: list[float] = []
        self._joints: set[str] = set()
        self._camera = Camera(node, 8, lambda _: self._arrivals.append(time.monotonic()))
        self._scan = Topic(node, LaserScan, "scan")
        self._pose = Topic(node, *((PoseStamped, "camera_pose") if motion == "wrist" else (Odometry, "odom")))
        self._joint_states = Topic(node, JointState, "joint_states", callback=lambda m: self._joints.update(m.name))
        self._tf = None
        if HAS_TF:
            import tf2_ros

            self._tf = tf2_ros.Buffer()
            self._listener = tf2_ros.TransformListener(self._tf, node)

    def findings(self) -> Iterator[Finding]:
        yield from self._check_camera()
        if self._motion != "head":
            yield from self._check_pose()
        if self._motion == "base":
            yield self._check_input("scan", self._scan, "the base then needs depth to drive, or it only turns")
            yield self._check_output("velocity", "cmd_vel", (Twist, TwistStamped), "the base cannot be moved")
        if self._motion == "wrist":
            yield self._check_output("viewpoint", "viewpoint", (PoseStamped,), "the camera cannot be moved")
        else:
            yield self._check_head()
        topics = (self._camera.image, self._camera.depth, self._pose, self._scan, self._joint_states)
        skews = dict.fromkeys(filter(None, map(explain_clock, topics)))
        yield from (Finding(WARNING, "clock", skew) for skew in skews)
        if not skews and self._camera.image.latest:
            yield Finding(OK, "clock", "the stamps fit this machine's clock")

    def _check_camera(self) -> Iterator[Finding]:
        topic, image = self._camera.image, self._camera.image.latest
        if image is None:
            yield Finding(ERROR, "image", f"no frames on {topic.name}: {explain_silence(topic)}")
            return
        try:
            decode_colour(image)
        except InputError as error:
            yield Finding(ERROR, "image", f"{topic.name}: {error}")
            return
        rate = (len(self._arrivals) - 1) / max(self._arrivals[-1] - self._arrivals[0], 1e-3)
        facts = "{}: {}x{} {}, {:.1f} frames a second".format(topic.name, *size_of(image), encoding_of(image), rate)
        if rate < 1:
            yield Finding(WARNING, "image", f"{facts}; raise the rate, or the recognizer's camera_timeout")
        else:
            yield Finding(OK, "image", facts)
        for large in (topic, self._camera.depth):
            if isinstance(large.latest, Image) and len(large.latest.data) > LARGE and is_best_effort(large):
                advice = "make the publisher reliable, give it large_images.xml, or use its compressed topic"
                yield Finding(WARNING, "qos", f"{large.name} is best-effort, which loses large frames; {advice}")
            elif large.latest:
                yield Finding(OK, "qos", f"{large.name} is {'best-effort' if is_best_effort(large) else 'reliable'}")
        try:
            lens = self._camera.intrinsics(image)
            view = math.degrees(2 * math.atan(lens.width / 2 / lens.fx))
            yield Finding(OK, "camera_info", f"{self._camera.info.name}: {view:.0f} degrees wide")
        except InputError as error:
            advice = "calibrate the camera" if self._camera.info.latest else explain_silence(self._camera.info)
            yield Finding(WARNING, "camera_info", f"no positions and no moves: {error}: {advice}")
            return
        yield self._check_depth(image)

    def _check_depth(self, image: Any) -> Finding:
        topic = self._camera.depth
        if (depth := topic.latest) is None:
            return self._check_input("depth", topic, "detections then have no position")
        try:
            decode_depth(depth)
            metres = self._camera.register(image, depth)[0]
        except InputError as error:
            return Finding(WARNING, "depth", str(error))
        if not any(self._camera.depth_of(held) for held in self._camera.image.history):
            return Finding(WARNING, "depth", f"{topic.name} is stamped over {DEPTH_SKEW} s from every image")
        readings = metres[np.isfinite(metres)]
        if not len(readings):
            return Finding(WARNING, "depth", f"{topic.name} has only holes; is the camera covered, or too near?")
        facts = f"{topic.name}: {encoding_of(depth)}, {len(readings) / metres.size:.0%} valid"
        if (median := np.median(readings)) > 100:
            return Finding(WARNING, "depth", f"{facts}, at {median:.0f} m; 32FC1 must be metres, and not millimetres")
        return Finding(OK, "depth", f"{facts}, median {median:.1f} m")

    def _check_pose(self) -> Iterator[Finding]:
        yield self._check_input("pose", self._pose, "goals then answer from where the camera is")
        if self._pose.latest is None or self._camera.image.latest is None or self._motion == "wrist":
            return
        if self._tf is None:
            yield Finding(OK, "mount", "tf2 is not installed, so camera_mount and scan_mount must be set")
            return
        world = self._pose.latest.header.frame_id
        for topic in (self._camera.image, self._scan):
            if topic.latest is None:
                continue
            frame = topic.latest.header.frame_id
            if not (frame and world and self._tf.can_transform(world, frame, Time())):
                advice = "publish it, or set use_tf to false and give the mounts"
                yield Finding(WARNING, "mount", f"TF has no transform from {frame!r} to {world!r}; {advice}")
            elif topic is self._camera.image:
                found = self._tf.lookup_transform(world, frame, Time()).transform
                yield check_orientation(frame, to_matrix(found.translation, found.rotation))

    def _check_head(self) -> Finding:
        if missing := [joint for joint in self._head_joints if joint not in self._joints]:
            heard = f"it has {', '.join(sorted(self._joints))}" if self._joints else "nothing has come on it"
            text = f"{self._joint_states.name} lacks {', '.join(missing)}: {heard}; if there is a head, set head_joints"
            return Finding(WARNING if self._motion == "head" else OK, "head", text)
        return self._check_output("head", "head_trajectory", (JointTrajectory,), "the head cannot be moved")

    def _check_input(self, check: str, topic: Topic, cost: str) -> Finding:
        if topic.latest is None:
            return Finding(WARNING, check, f"nothing on {topic.name}, and {cost}: {explain_silence(topic)}")
        return Finding(OK, check, f"{topic.name}, in the frame {topic.latest.header.frame_id!r}")

    def _check_output(self, check: str, name: str, kinds: Sequence[type], cost: str) -> Finding:
        node, wanted = self._node, set(map(type_name, kinds))
        name = node.resolve_topic_name(name)
        taken = {info.topic_type for info in node.get_subscriptions_info_by_topic(name)}
        if len(taken) == 1 and taken <= wanted:
            return Finding(OK, check, f"{name} takes {taken.pop()}")
        if taken:
            text = f"{name} is read as {' and '.join(sorted(taken))}; all must read one of {', '.join(sorted(wanted))}"
            return Finding(WARNING, check, text)
        topics = node.get_topic_names_and_types()
        others = [other for other, types in topics if wanted & set(types) and node.count_subscribers(other)]
        advice = f"remap it to one of {', '.join(others)}" if others else "start the controller"
        return Finding(WARNING, check, f"{name} has no subscriber, so {cost}; {advice}")


def check_orientation(frame: str, pose: np.ndarray) -> Finding:
    """`pose` [4, 4] is the image's frame in one whose z is up."""
    right, below, ahead = -pose[2, :3]  # which way is down, in the image's frame
    if ahead < -0.9:
        return Finding(WARNING, "mount", f"{frame} has z up; stamp images with the optical frame, which has z forward")
    if ahead < 0.9 and (degrees := round(math.atan2(right, below) / (math.pi / 2)) % 4 * 90):
        return Finding(WARNING, "mount", f"{frame} is turned; the detector needs image_rotation:={degrees}")
    return Finding(OK, "mount", f"{frame} is upright, {pose[2, 3]:.2f} m above the odometry's origin")
