"""The conformance suite: does a backend agree with the reference? See `docs/conformance.md`."""
