# The standard TurtleBot 4. The mounts are sums of the offsets in turtlebot4_description's URDF, and the radius and
# speed are those of turtlebot4_navigation. `robot:=turtlebot4` also sets the camera's topics.
# As shipped, its camera sends no depth, and it only turns: docs/robot.md gives the step that turns depth on.
/**/recognizer:
  ros__parameters:
    motion: base
    radius: 0.175
    height: 0.351
    camera_mount: [-0.0596, 0.0, 0.2435, 0.0, 0.0, 0.0]
    scan_mount: [-0.04, 0.0, 0.1929, 0.0, 0.0, 1.5708]
    nearest_depth: 0.7  # the OAK-D Pro's, at its full stereo resolution
    max_speed: 0.26
    max_turn_speed: 0.8
