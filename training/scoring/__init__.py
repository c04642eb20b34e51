"""Fits the detector's scorer, on photographs and simulated scenes."""
