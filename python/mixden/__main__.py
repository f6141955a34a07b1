"""The `mixden` command, also as `python -m mixden`."""

import sys

from ._mixden import run_command


def main() -> int:
    return run_command(["mixden", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
