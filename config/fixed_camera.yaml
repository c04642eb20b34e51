# A wheeled base whose camera is bolted on: it turns to drive, and turns back to look. It needs depth and a laser.
# These values fit the simulated robot. Copy the file, and measure yours.
/**/recognizer:
  ros__parameters:
    motion: base
    radius: 0.2
    height: 0.7
    camera_mount: [0.1, 0.0, 0.6, 0.0, 0.2, 0.0]  # x, y, z, roll, pitch, yaw; a positive pitch looks down
    scan_mount: [0.0, 0.0, 0.2, 0.0, 0.0, 0.0]
    max_speed: 0.3
    max_turn_speed: 0.8
