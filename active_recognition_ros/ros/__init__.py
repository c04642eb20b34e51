"""The recognizer and sim_bridge nodes."""
