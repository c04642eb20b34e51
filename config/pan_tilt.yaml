# A pan-tilt head on something that stays where it is.
# These values fit the simulated robot. Copy the file, and measure yours.
/**/recognizer:
  ros__parameters:
    motion: head
    base_frame: base_link
    camera_mount: [0.0, 0.0, 1.0, 0.0, 0.0, 0.0]  # with both joints at zero
    head_joints: [head_pan, head_tilt]
    head_reversed: [false, false]
    pan_limits: [-1.5, 1.5]
    tilt_limits: [-0.5, 1.0]
    max_head_speed: 1.0
