"""A simulated robot, with the detector and the recognizer. It also takes robot.launch.py's arguments."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution, ThisLaunchFileDir
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

OPTIONS = {
    "simulator": (str, "mujoco", "The back end."),
    "scene": (str, "", "A room file. Default: a room furnished from the seed."),
    "seed": (int, "0", "Chooses the room."),
}


def generate_launch_description() -> LaunchDescription:
    parameters = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind) for name, (kind, *_) in OPTIONS.items()
    }
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=value, description=text)
                for name, (_, value, text) in OPTIONS.items()
            ),
            IncludeLaunchDescription(PathJoinSubstitution([ThisLaunchFileDir(), "robot.launch.py"])),
            Node(
                package="second_look",
                executable="sim_bridge",
                namespace=LaunchConfiguration("namespace"),
                parameters=[parameters],
                output="screen",
            ),
        ]
    )
