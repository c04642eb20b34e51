"""The robot as its parameters describe it, for the recognizer and for `doctor` alike."""

from collections.abc import Collection
from dataclasses import dataclass

from rclpy.node import Node

from active_recognition_ros.geometry import Body
from active_recognition_ros.robot.limits import Limits
from owod_ros.ros.common.parameter_names import given_names
from owod_ros.ros.common.parameters import declare
from owod_ros.settings import setting

NEEDED = {  # for each kind of motion, the parameters whose defaults would be a guess
    "base": ("radius", "height", "camera_mount"),
    "head": ("pan_limits", "tilt_limits"),
    "wrist": ("workspace_min", "workspace_max"),
}


@dataclass(frozen=True)
class SensorSettings:
    sensor_timeout: float = setting(0.5, "Seconds after which odometry, a scan or a pose is stale.", 0.05, 5.0)
    camera_timeout: float = setting(1.5, "Seconds after which the image or the depth is stale.", 0.1, 10.0)
    camera_stamp_lag: float = setting(0.0, "Seconds by which the camera's stamps are later than its exposures.", 0, 1)
    use_tf: bool = setting(True, "Take the sensors' poses from TF where tf2 is installed, and not from the mounts.")
    base_frame: str = setting("base_link", "The fixed frame of a head, or of a wrist with no `camera_pose`; z is up.")


@dataclass(frozen=True)
class RecognizerSettings:
    policy: str = setting("", "A shipped policy's name, or a folder made by `train policy`. Default: by `motion`.")
    strategy: str = setting("learned", "How moves are chosen.", choices=("learned", "scripted", "random"))
    vocabulary: str = setting("", "A file of names to add to the built-in ones.")
    episodes: str = setting("", "A folder in which to save each episode. Default: none is saved.")


@dataclass(frozen=True)
class Description:
    body: Body
    limits: Limits
    sensors: SensorSettings
    given: Collection[str] = ()  # the parameters that someone set
    node_name: str = "/recognizer"

    @staticmethod
    def declare(node: Node) -> "Description":
        return Description(
            body=declare(node, Body),
            limits=declare(node, Limits),
            sensors=declare(node, SensorSettings),
            given=given_names(node),
            node_name=node.get_fully_qualified_name(),
        )

    def why_unmovable(self, needs_scan_mount: bool = False) -> str:
        """Empty if enough is known to move it."""
        needed = list(NEEDED[self.limits.motion])
        if needs_scan_mount:
            needed.append("scan_mount")
        if missing := [name for name in needed if name not in self.given]:
            return (
                f"the robot is not described, so it is not moved: {self.node_name} was given no {', '.join(missing)};"
                " pass robot:= or a params_file whose key fits that name"
            )
        return ""

    def summary(self) -> str:
        """The robot, the limits and the mode in force."""
        body = self.body
        limits = self.limits
        if reason := self.why_unmovable():
            return f"looking only: {reason}"
        mode = "a dry run, in which nothing moves" if limits.dry_run else "moving"
        if limits.motion == "wrist":
            box = f"from {list(limits.workspace_min)} to {list(limits.workspace_max)}"
            return f"{mode}: a wrist in the box {box}, in steps of at most {limits.max_step:g} m"
        if limits.motion == "head":
            joints = f"pan {list(body.pan_limits)} and tilt {list(body.tilt_limits)}"
            return f"{mode}: a head within {joints}, at {limits.max_head_speed:g} rad/s"
        base = (
            f"{mode}: a base of radius {body.radius:g} m and height {body.height:g} m, with its camera at"
            f" {list(body.camera_mount)}"
        )
        if limits.uses_nav2:
            return f"{base}; driven by Nav2, with its speeds and its costmaps, within {limits.max_range:g} m"
        floor = "wherever the laser sees through" if limits.laser_sees_all else "only on floor that depth has shown"
        return (
            f"{base}; at most {limits.max_speed:g} m/s and {limits.max_turn_speed:g} rad/s,"
            f" {limits.clearance:g} m from obstacles, within {limits.max_range:g} m, and {floor}"
        )
