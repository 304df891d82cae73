"""The TensorFlow release that tfcore stands in for."""

# Programs test this as `tf.__version__`. tfcore's own version is in the package metadata.
VERSION = "1.15.5"
GIT_VERSION = "v1.15.5-tfcore"
COMPILER_VERSION = "none"
GRAPH_DEF_VERSION = 134
GRAPH_DEF_VERSION_MIN_CONSUMER = 0
GRAPH_DEF_VERSION_MIN_PRODUCER = 0
