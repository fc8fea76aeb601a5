"""Sources lend timestamped frames. Import each from its own module, so that only the one in use is loaded."""
