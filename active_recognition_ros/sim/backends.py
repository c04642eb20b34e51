"""Simulators by name."""

from pathlib import Path

from active_recognition_ros.sim.interface import Simulator
from owod_ros.errors import InputError


def open_simulator(name: str, scene: str = "", dataset: str = "") -> Simulator:
    """`scene` is a room file; without one, each seed furnishes its own room."""
    if name != "mujoco":
        raise InputError(f"simulator: there is no back end named {name!r}; the choices are: mujoco")
    from active_recognition_ros.sim.mujoco_backend import MujocoSimulator
    from active_recognition_ros.sim.rooms import Room

    return MujocoSimulator(Room.load(Path(scene)) if scene else None)
