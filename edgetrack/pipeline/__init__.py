"""A run: its settings, the wiring of its source and outputs, the frame loop, the targets and their store."""
