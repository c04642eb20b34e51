"""Carries out a goal on a robot: follows the target, checks the way, drives. No ROS."""
