"""Fits and scores the matcher, which tells whether a crop is of a taught class."""
