"""Offline work: data sets, view caches, PPO and evaluation. Installed as `second_look_training`."""

import active_recognition_ros  # noqa: F401  (sets the libraries up)
