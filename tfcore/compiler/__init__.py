"""From a graph to a plan, and from a plan's segments to executables."""
