# The names that `robot:=turtlebot4` gives our topics. Each `camera_info` is found beside its image.
image: oakd/rgb/preview/image_raw
depth: oakd/stereo/image_raw
