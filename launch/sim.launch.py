"""A simulated robot, with the detector and the recognizer. It also takes robot.launch.py's arguments."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.substitutions import (
    EqualsSubstitution,
    IfElseSubstitution,
    LaunchConfiguration,
    PathJoinSubstitution,
    PythonExpression,
    ThisLaunchFileDir,
)
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

OPTIONS = {
    "simulator": (str, "mujoco", "The back end: mujoco or habitat."),
    "scene": (str, "", "A room file, or a Habitat scene. Default: a room furnished from the seed."),
    "scene_dataset": (str, "", "A .scene_dataset_config.json. Default: the nearest one to the scene."),
    "seed": (int, "0", "Chooses the room, the start and the noise."),
    "robot": (str, "wheeled", "wheeled, fixed_camera, pan_tilt, wrist or turtlebot4."),
    "noise": (float, "0.0", "Noise in the image, depth and scan; 1 is a typical sensor's."),
    "odometry_drift": (float, "0.0", "The fraction by which odometry misjudges a move."),
    "sluggishness": (float, "0.0", "The base's lag, slip and slowness; 1 is a typical base's."),
    "faults": (str, "", "The sensors' faults, as a,b."),
    "clock_speed": (float, "0.0", "Above 0, /clock goes by fixed steps, at most this fast. Add use_sim_time:=true."),
}


def generate_launch_description() -> LaunchDescription:
    parameters = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind) for name, (kind, *_) in OPTIONS.items()
    }
    root = PythonExpression(["'' if '", LaunchConfiguration("namespaced_tf"), "'.lower() == 'true' else '/'"])
    # The preset for a real wrist has no workspace, so the simulated one brings its own.
    wrist_file = PathJoinSubstitution([FindPackageShare("second_look"), "config", "sim_wrist.yaml"])
    own_file = IfElseSubstitution(EqualsSubstitution(LaunchConfiguration("robot"), "wrist"), wrist_file, "")
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=value, description=text)
                for name, (_, value, text) in OPTIONS.items()
            ),
            DeclareLaunchArgument("params_file", default_value=own_file, description="In place of the robot's preset."),
            IncludeLaunchDescription(PathJoinSubstitution([ThisLaunchFileDir(), "robot.launch.py"])),
            Node(
                package="second_look",
                executable="sim_bridge",
                namespace=LaunchConfiguration("namespace"),
                parameters=[parameters],
                remappings=[(f"/{name}", [root, name]) for name in ("tf", "tf_static")],
                output="screen",
            ),
        ]
    )
