"""The command line. Each command is a module or a package here, and a line in cli.py."""
