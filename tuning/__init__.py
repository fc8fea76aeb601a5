"""Tools for working on the default method. They are not part of the installed package. See docs/tuning.md."""
