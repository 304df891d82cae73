"""`tfcore conformance`: the suite has a command line of its own."""

import sys
from importlib.util import find_spec


def main(argv: list[str]) -> int:
    if find_spec("hypothesis") is None:
        print(
            "tfcore conformance needs Hypothesis. Install tfcore with the extra that has it: "
            "tfcore[conformance]",
            file=sys.stderr,
        )
        return 2
    from tfcore_conformance import cli

    return cli.main(argv)
