std_msgs/Header header    # the image's own
Detection[] detections    # best first; empty only for an empty scene
