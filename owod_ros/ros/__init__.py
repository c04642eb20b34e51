"""The detector node, and the ROS plumbing that all nodes share."""
