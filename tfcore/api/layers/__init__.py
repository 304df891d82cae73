"""`tf.layers`: the one implementation of each layer, which `tf.contrib.layers` also uses."""
