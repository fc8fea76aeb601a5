"""Outputs take one report a frame and pass it on: over UDP, to a CSV file or a video, or as a status line."""
