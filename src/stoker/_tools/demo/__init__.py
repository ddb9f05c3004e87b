"""`stoker demo`."""
