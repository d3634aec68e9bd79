"""The commands. Each module has one, or a few that belong together."""
