"""What sources and outputs both need: a frame with its time, OpenCV, and the structure of video files."""
