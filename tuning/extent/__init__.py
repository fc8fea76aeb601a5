"""Fit the network that finds the box of the object at a point."""
