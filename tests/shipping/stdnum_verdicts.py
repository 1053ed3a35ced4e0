"""Prints whether a module of python-stdnum takes each line of the input for a valid code."""

import importlib
import sys


def main() -> None:
    module = importlib.import_module(f"stdnum.{sys.argv[1]}")
    for code in sys.stdin.read().splitlines():
        print("t" if module.is_valid(code) else "f")


if __name__ == "__main__":
    main()
