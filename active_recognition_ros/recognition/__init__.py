"""Fusion, policy, confidence and the episode loop, as a plain library."""
