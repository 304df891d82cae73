"""`tf.nn`: the functions that are built from ops."""
