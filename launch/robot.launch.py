"""The detector and the recognizer, for a robot that is already running."""

from pathlib import Path

import yaml
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

ROBOTS = ("wheeled", "fixed_camera", "pan_tilt", "wrist", "turtlebot4")
INPUTS = ("image", "camera_info", "depth", "scan", "odom", "joint_states", "camera_pose")
TOPICS = (*INPUTS, "hazard_detection", "cmd_vel", "head_trajectory", "viewpoint")
OPTIONS = {  # each is a parameter of one node, and is left to the parameter file unless it is given
    "classes": ("detector", str, "The known classes, as a,b."),
    "model": ("detector", str, "A folder made by `train detector`."),
    "image_rotation": ("detector", int, "Degrees clockwise that bring the picture upright."),
    "dry_run": ("recognizer", bool, "Report the next move, and do not make it."),
    "episodes": ("recognizer", str, "A folder in which to save each episode."),
}


def nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    config = Path(FindPackageShare("second_look").perform(context), "config")
    if given["params_file"] and not Path(given["params_file"]).is_file():  # launch_ros would only warn, and go on
        raise FileNotFoundError(f"params_file: {given['params_file']} is not a file")
    # With neither argument there is no file, and the recognizer looks without moving.
    preset = str(config / f"{given['robot']}.yaml") if given["robot"] else ""
    files = [file] if (file := given["params_file"] or preset) else []
    names = config / "topics" / f"{given['robot']}.yaml"
    topics = yaml.safe_load(names.read_bytes()) if names.is_file() else {}
    topics |= {name: given[name] for name in TOPICS if given[name]}
    if given["namespaced_tf"].lower() == "true":
        topics |= {"/tf": "tf", "/tf_static": "tf_static"}

    def options(node: str) -> dict[str, object]:
        own = {name: kind for name, (owner, kind, _) in OPTIONS.items() if owner == node and given[name]}
        values = {name: ParameterValue(LaunchConfiguration(name), value_type=kind) for name, kind in own.items()}
        return {"use_sim_time": given["use_sim_time"].lower() == "true", **values}

    return [
        Node(
            package="second_look",
            executable=node,
            namespace=given["namespace"],
            parameters=[*files, options(node)],
            remappings=list(topics.items()),
            output="screen",
        )
        for node in ("detector", "recognizer")
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("robot", default_value="", choices=("", *ROBOTS), description="A file of config/."),
            DeclareLaunchArgument("params_file", default_value="", description="Your robot's file, in place of that."),
            *(DeclareLaunchArgument(topic, default_value="", description="A topic's other name.") for topic in TOPICS),
            *(DeclareLaunchArgument(name, default_value="", description=text) for name, (*_, text) in OPTIONS.items()),
            DeclareLaunchArgument("namespace", default_value=""),
            DeclareLaunchArgument("namespaced_tf", default_value="false", description="TF is in the namespace too."),
            DeclareLaunchArgument("use_sim_time", default_value="false"),
            OpaqueFunction(function=nodes),
        ]
    )
