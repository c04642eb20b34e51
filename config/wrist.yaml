# A wrist camera or a turntable. Its own controller takes the camera to each `viewpoint`, and must avoid collisions.
# As it stands, the camera looks and does not move. Copy the file, and give the box in which your camera is safe.
/**/recognizer:
  ros__parameters:
    motion: wrist
    base_frame: base_link
    # workspace_min: [0.2, -0.3, 0.15]
    # workspace_max: [0.6, 0.3, 0.6]
    max_step: 0.25
    stand_off: 0.2
