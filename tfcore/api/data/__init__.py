"""`tf.data`, and the records and examples that it reads."""
