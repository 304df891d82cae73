"""How an example ends, if it does not pass."""


class Disagreement(AssertionError):
    """`aspect` is what was wrong: dtype, shape, value, error, static shape, memory, ..."""

    def __init__(self, aspect: str, detail: str) -> None:
        super().__init__(f"{aspect}: {detail}")
        self.aspect = aspect


class Skipped(Exception):
    """The example cannot be judged. Reports count each reason."""


class Unsuitable(Exception):
    """The example would show nothing, so another is drawn in its place."""
