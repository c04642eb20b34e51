"""Trains, calibrates and scores the recognition agent on view caches."""
