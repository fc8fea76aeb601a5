"""The `edgetrack` command. It parses flags and the settings file, calls the other parts, and prints."""
