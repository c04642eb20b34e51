# A wrist camera or a turntable. Its own controller takes the camera to each `viewpoint`, and must avoid collisions.
# These values fit the simulated robot, whose camera flies about a room. Copy the file, and give your arm's safe box.
/**/recognizer:
  ros__parameters:
    motion: wrist
    base_frame: base_link
    workspace_min: [-0.5, -2.5, 0.3]
    workspace_max: [3.5, 2.5, 2.2]
    object_distance: 2.3
    stand_off: 0.2
