"""A module for each command, whose `add_to(app)` registers it. All are imported, so slow imports wait for the call."""
