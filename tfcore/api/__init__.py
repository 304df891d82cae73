"""What is built from ops: variables, optimisers, layers and the rest."""
