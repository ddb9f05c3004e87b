"""What `stoker check`, `stoker migrate` and `stoker skill` are made of."""
