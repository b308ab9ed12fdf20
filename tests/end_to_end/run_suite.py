"""Runs the named suites. With CI=true a skipped test fails, since nobody would see the skip."""

import os
import sys
import unittest


def main() -> int:
    result = unittest.main(module=None, exit=False).result
    for test, reason in result.skipped:
        print(f"skipped {test}: {reason}", file=sys.stderr)
    if result.skipped and os.environ.get("CI") == "true":
        print("With CI=true, a skipped test fails.", file=sys.stderr)
        return 1
    return 0 if result.wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main())
