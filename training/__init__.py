"""Offline work: data sets, view caches, PPO and evaluation. Installed as `second_look_training`."""

import owod_ros  # noqa: F401  (turns telemetry off)
