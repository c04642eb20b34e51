"""What stays from frame to frame: ids, evidence, optical flow and still pictures."""
