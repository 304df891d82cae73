"""The checks, by kind."""
