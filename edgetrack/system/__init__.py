"""Signals and logging."""
