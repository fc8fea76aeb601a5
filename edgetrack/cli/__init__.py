"""The `edgetrack` command: its arguments, its settings file and its subcommands."""
