"""The sample data of `stoker demo`."""
