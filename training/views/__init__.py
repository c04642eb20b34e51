"""Caches of encoded views, and the worlds that training and evaluation move through."""
