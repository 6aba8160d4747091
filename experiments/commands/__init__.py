"""The subcommands of `renegade`. Each module here that has an `app` adds its own."""
