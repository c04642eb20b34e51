"""The detector and the recognizer, for a robot that is already running."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

TOPICS = ("image", "camera_info", "depth", "scan", "odom", "joint_states", "cmd_vel", "head_trajectory")
DETECTOR_OPTIONS = {"classes": "The known classes, as a,b.", "model": "A folder made by `train detector`."}


def nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    shared = [given["params_file"], {"use_sim_time": given["use_sim_time"].lower() == "true"}]
    options = {name: ParameterValue(given[name], value_type=str) for name in DETECTOR_OPTIONS if given[name]}
    return [
        Node(
            package="second_look",
            executable=executable,
            namespace=given["namespace"],
            parameters=parameters,
            remappings=[(topic, given[topic]) for topic in TOPICS if given[topic] != topic],
            output="screen",
        )
        for executable, parameters in (("detector", [*shared, options]), ("recognizer", shared))
    ]


def generate_launch_description() -> LaunchDescription:
    parameters = PathJoinSubstitution([FindPackageShare("second_look"), "config", "wheeled.yaml"])
    return LaunchDescription(
        [
            *(DeclareLaunchArgument(topic, default_value=topic, description="A topic.") for topic in TOPICS),
            *(
                DeclareLaunchArgument(name, default_value="", description=text)
                for name, text in DETECTOR_OPTIONS.items()
            ),
            DeclareLaunchArgument("params_file", default_value=parameters, description="The robot's parameters."),
            DeclareLaunchArgument("namespace", default_value=""),
            DeclareLaunchArgument("use_sim_time", default_value="false"),
            OpaqueFunction(function=nodes),
        ]
    )
