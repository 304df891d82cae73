"""`tf.image`: the functions that are built from ops."""
