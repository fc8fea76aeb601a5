"""Fit the default method's verifier network on labelled clips."""
