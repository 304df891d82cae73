"""`tf.test`: help with testing programs."""
