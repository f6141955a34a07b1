"""The cost of every query, metric and subcommand, for each default model and kind of target."""
