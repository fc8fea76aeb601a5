"""Lossless recordings of all that a tracker was given: `writer` makes them, and `reader` plays them back."""
