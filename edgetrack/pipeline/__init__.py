"""The frame loop, the set of targets that it tracks, and their store."""
