"""The `sim_bridge` node: a simulated robot behind the topics of a real one."""

import math
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import Quaternion, TransformStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, JointState, LaserScan
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory
from transforms3d.quaternions import mat2quat

from active_recognition_ros.ros.mounts import HAS_TF
from active_recognition_ros.sim.backends import open_simulator
from active_recognition_ros.sim.interface import SCAN_ANGLES, SCAN_RANGE
from owod_ros.ros.decoding import encode
from owod_ros.ros.inputs import STEADY
from owod_ros.ros.messages import to_point
from owod_ros.ros.node import declare, run_node, to_stamp
from owod_ros.settings import setting

ODOM, BASE, LASER, OPTICAL = "odom", "base_link", "laser", "camera_optical_frame"
WATCHDOG = 0.5  # seconds without a command before the base stops


@dataclass(frozen=True)
class BridgeSettings:
    simulator: str = setting("mujoco", "The back end.")
    scene: str = setting("", "A room file. Default: a room furnished from the seed.")
    seed: int = setting(0, "Chooses the room and the start.", 0, 2**31)
    frame_rate: float = setting(8.0, "Images a second.", 0.1, 60.0)
    stamped_velocity: bool = setting(False, "Take TwistStamped on cmd_vel, and not Twist.")


class SimBridge(Node):
    """It runs in real time and /clock follows the system clock, so other nodes work with or without use_sim_time."""

    def __init__(self, **options: Any) -> None:
        super().__init__("sim_bridge", **options)
        self._settings = settings = declare(self, BridgeSettings)
        self._simulator = open_simulator(settings.simulator, settings.scene)
        self._epoch = time.time() - time.monotonic()
        self._reset(Trigger.Request(), Trigger.Response())
        self._out = {
            name: self.create_publisher(message_type, name, 5)
            for name, message_type in {
                "image": Image,
                "camera_info": CameraInfo,
                "depth": Image,
                "depth/camera_info": CameraInfo,
                "scan": LaserScan,
                "odom": Odometry,
                "joint_states": JointState,
                "/clock": Clock,
            }.items()
        }
        self._tf = None
        if HAS_TF:
            import tf2_ros

            self._tf = tf2_ros.TransformBroadcaster(self)
        self.create_subscription(TwistStamped if settings.stamped_velocity else Twist, "cmd_vel", self._on_velocity, 1)
        self.create_subscription(JointTrajectory, "head_trajectory", self._on_trajectory, 1)
        self.create_service(Trigger, "~/reset", self._reset)
        self.create_timer(1 / 30, self._advance, clock=STEADY)
        self.create_timer(1 / 10, self._publish_scan, clock=STEADY)
        self.create_timer(1 / settings.frame_rate, self._publish_camera, clock=STEADY)

    def destroy_node(self) -> None:
        self._simulator.close()
        super().destroy_node()

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._simulator.reset(self._settings.seed)
        self._head_goal, self._command = self._simulator.head, (0.0, 0.0)
        self._time = self._commanded = time.monotonic()
        response.success = True
        return response

    def _on_velocity(self, message: Twist | TwistStamped) -> None:
        twist = message.twist if isinstance(message, TwistStamped) else message
        command = (twist.linear.x, twist.angular.z)
        self._advance()
        self._command, self._commanded = command if np.isfinite(command).all() else (0.0, 0.0), self._time

    def _on_trajectory(self, message: JointTrajectory) -> None:
        if message.points and np.isfinite(message.points[-1].positions).all():
            wanted = dict(zip(message.joint_names, message.points[-1].positions, strict=False))
            joints = zip(self._simulator.body.head_joints, self._head_goal, strict=True)
            self._head_goal = np.array([wanted.get(joint, angle) for joint, angle in joints])

    def _advance(self) -> None:
        """Bring the simulation up to the present, and publish the robot's state."""
        simulator, now, collisions = self._simulator, time.monotonic(), self._simulator.collisions
        velocity, steps = (0.0, 0.0), math.ceil((now - self._time) / 0.04)
        for moment in np.linspace(self._time, now, steps, endpoint=False):
            command = self._command if moment - self._commanded < WATCHDOG else (0.0, 0.0)
            velocity = simulator.step(*command, self._head_goal, (now - self._time) / steps)
        self._time = now
        if simulator.collisions > collisions:
            self.get_logger().warning("the base hit something", throttle_duration_sec=2)

        header = self._header(ODOM)
        odometry = Odometry(header=header, child_frame_id=BASE)
        odometry.pose.pose.position = to_point(simulator.pose.matrix[:3, 3])
        odometry.pose.pose.orientation = _quaternion(simulator.pose.matrix)
        odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = velocity
        joints = JointState(header=self._header(""), name=simulator.body.head_joints, position=simulator.head.tolist())
        self._out["/clock"].publish(Clock(clock=header.stamp))
        self._out["odom"].publish(odometry)
        self._out["joint_states"].publish(joints)
        if self._tf:
            self._tf.sendTransform(
                [
                    self._transform(ODOM, BASE, simulator.pose.matrix),
                    self._transform(BASE, LASER, simulator.body.scan_in_base),
                    self._transform(BASE, OPTICAL, simulator.body.camera_in_base(*simulator.head)),
                ]
            )

    def _publish_scan(self) -> None:
        scan = LaserScan(header=self._header(LASER), scan_time=0.1, range_min=SCAN_RANGE[0], range_max=SCAN_RANGE[1])
        scan.angle_min, scan.angle_max = SCAN_ANGLES[[0, -1]].tolist()
        scan.angle_increment = float(SCAN_ANGLES[1] - SCAN_ANGLES[0])
        scan.ranges.frombytes(self._simulator.scan().astype(np.float32).tobytes())
        self._out["scan"].publish(scan)

    def _publish_camera(self) -> None:
        header, lens = self._header(OPTICAL), self._simulator.intrinsics
        matrix = np.array([[lens.fx, 0, lens.cx, 0], [0, lens.fy, lens.cy, 0], [0, 0, 1, 0]])
        info = CameraInfo(header=header, width=lens.width, height=lens.height, distortion_model="plumb_bob")
        info.d, info.k, info.r, info.p = [0.0] * 5, matrix[:, :3].ravel(), np.eye(3).ravel(), matrix.ravel()
        self._out["camera_info"].publish(info)
        self._out["depth/camera_info"].publish(info)
        if any(self._out[name].get_subscription_count() for name in ("image", "depth")):
            rendering = self._simulator.render()
            self._out["depth"].publish(encode(rendering.depth, header))
            self._out["image"].publish(encode(rendering.rgb, header))

    def _header(self, frame: str) -> Header:
        return Header(stamp=to_stamp(self._epoch + self._time), frame_id=frame)

    def _transform(self, parent: str, child: str, matrix: np.ndarray) -> TransformStamped:
        message = TransformStamped(header=self._header(parent), child_frame_id=child)
        translation = message.transform.translation
        translation.x, translation.y, translation.z = matrix[:3, 3].tolist()
        message.transform.rotation = _quaternion(matrix)
        return message


def _quaternion(matrix: np.ndarray) -> Quaternion:
    return Quaternion(**dict(zip("wxyz", mat2quat(matrix[:3, :3]).tolist(), strict=True)))


if __name__ == "__main__":
    os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(Path(__file__).with_name("large_images.xml")))
    run_node(SimBridge)
