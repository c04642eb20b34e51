"""What is this object? Active open-vocabulary recognition."""

import owod_ros  # noqa: F401  (turns telemetry off)
