"""Sessions: backends, placement, variable state, and running plans."""
