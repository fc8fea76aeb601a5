"""The tracker itself: frames in, boxes out. It imports no other part of edgetrack."""
