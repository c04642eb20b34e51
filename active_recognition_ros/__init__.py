"""What is this object? Active open-vocabulary recognition."""

import os

import owod_ros  # noqa: F401  (turns telemetry off)

os.environ.setdefault("MUJOCO_GL", "egl")  # MuJoCo reads it when first imported, and TorchRL imports it too
