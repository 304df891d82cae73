"""`tf.metrics`. Each gives its value so far, and a tensor that first adds a batch to it."""
