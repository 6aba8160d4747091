"""The subcommands of `renegade`. To add one, give its module a Typer `app`, and list the module in `cli.py`."""
