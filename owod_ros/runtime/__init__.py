"""Runs frozen networks fast: int8 ONNX on a CPU, half precision on a GPU."""
