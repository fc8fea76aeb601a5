"""The stages of the default method."""
