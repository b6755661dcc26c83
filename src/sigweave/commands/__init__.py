"""The subcommands of `sigweave` that work on a study. `cli.py` parses their arguments."""
