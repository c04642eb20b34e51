"""Shots, lessons and what is fitted on them."""
