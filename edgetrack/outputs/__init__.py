"""Outputs take one report a frame and deliver it: over UDP, to a table, or to whoever watches the process."""
