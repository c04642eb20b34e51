# A wheeled base with a pan-tilt head, a depth camera on it, and perhaps a laser.
# These values fit the simulated robot. Copy the file, and measure yours.
/**/recognizer:
  ros__parameters:
    motion: base
    radius: 0.2
    height: 1.1
    camera_mount: [0.0, 0.0, 1.0, 0.0, 0.0, 0.0]  # x, y, z, roll, pitch, yaw
    scan_mount: [0.0, 0.0, 0.2, 0.0, 0.0, 0.0]
    head_joints: [head_pan, head_tilt]
    max_speed: 0.3
    max_turn_speed: 0.8
