"""Usage: count_tests.py BUILD_EVENT_JSON_FILE BAZEL_EXIT_STATUS

Prints `N passed, N failed` for a run of `bazel test`, counting test cases, not programs.
"""

import json
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def count_cases(result: dict[str, Any]) -> tuple[int, int]:
    """The cases that passed and failed in one run of a test program."""
    passed = failed = 0
    for output in result.get("testActionOutput", []):
        if output["name"] != "test.xml":
            continue
        for case in ElementTree.parse(unquote(urlparse(output["uri"]).path)).iter("testcase"):
            if case.find("failure") is not None or case.find("error") is not None:
                failed += 1
            elif case.find("skipped") is None and case.get("status") != "notrun":
                passed += 1
    # A program can fail after its last case, as it does when it leaks.
    if result.get("status") != "PASSED":
        failed = max(failed, 1)
    return passed, failed


def main(events: str, bazel_status: str) -> None:
    passed = failed = 0
    for line in Path(events).read_text().splitlines():
        event = json.loads(line)
        if "testResult" in event:
            cases = count_cases(event["testResult"])
            passed += cases[0]
            failed += cases[1]
        elif "completed" in event and not event["completed"].get("success"):
            failed += 1  # It did not build.
    if bazel_status != "0":
        failed = max(failed, 1)
    print(f"{passed} passed, {failed} failed")


if __name__ == "__main__":
    main(*sys.argv[1:])
