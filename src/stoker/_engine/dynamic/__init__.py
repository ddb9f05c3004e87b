"""Records dynamic mode's calls, runs them when they are needed, and runs a loop's calls ahead."""
