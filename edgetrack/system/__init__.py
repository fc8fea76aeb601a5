"""Errors, ranges, logging and signals."""
