"""The command line. Each command is a module in commands/, and what they are made of lies beside it."""
