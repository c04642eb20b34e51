"""What is in this image? Open-world detection with PASS."""

import os

# These libraries report usage unless told otherwise before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# Our NumPy products are small, and OpenBLAS's idle threads spin on the cores that the networks need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
