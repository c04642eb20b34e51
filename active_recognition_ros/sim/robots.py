"""The robots that the bridge can be."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from active_recognition_ros.geometry import Body
from active_recognition_ros.sim.interface import Simulator
from owod_ros.camera import Intrinsics


@dataclass(frozen=True)
class Model:
    body: Body = field(default_factory=Body)
    lens: Intrinsics = Simulator.intrinsics
    depth: bool = True
    base: bool = False  # it takes cmd_vel, and has odometry and a laser
    head: bool = False
    arm: bool = False  # the camera flies to any viewpoint
    stamped_velocity: bool = False
    optical_frame: str = "camera_optical_frame"
    laser_frame: str = "laser"
    topics: Mapping[str, str] = field(default_factory=dict)  # where its names differ from ours


ROBOTS = {
    "wheeled": Model(base=True, head=True),
    "fixed_camera": Model(Body(height=0.7, camera_mount=(0.1, 0.0, 0.6, 0.0, 0.2, 0.0)), base=True),
    "pan_tilt": Model(head=True),
    "wrist": Model(Body(camera_mount=(0.0, 0.0, 1.0, 0.0, 0.3, 0.0)), arm=True),
    # The standard model, by turtlebot4_description's URDF. As shipped, its camera gives only a small RGB preview.
    "turtlebot4": Model(
        Body(
            radius=0.175,
            height=0.351,
            camera_mount=(-0.0596, 0.0, 0.2435, 0.0, 0.0, 0.0),
            scan_mount=(-0.04, 0.0, 0.1929, 0.0, 0.0, math.pi / 2),
        ),
        Intrinsics(250, 250, 173.3, 173.3, 124.5, 124.5),
        depth=False,
        base=True,
        stamped_velocity=True,
        optical_frame="oakd_rgb_camera_optical_frame",
        laser_frame="rplidar_link",
        topics={
            "image": "oakd/rgb/preview/image_raw",
            "camera_info": "oakd/rgb/preview/camera_info",
        },
    ),
}
