# The simulated wrist, whose camera flies about a whole room. Never give this box to a real arm.
/**/recognizer:
  ros__parameters:
    motion: wrist
    base_frame: base_link
    workspace_min: [-0.5, -2.5, 0.3]
    workspace_max: [3.5, 2.5, 2.2]
    object_distance: 2.3
