"""Waits on conditions. Deadlines are generous: they only bound the cost of a failure."""

import time
from collections.abc import Callable
from typing import TypeVar

TIMEOUT_SECONDS = 90

T = TypeVar("T")


def wait_for(probe: Callable[[], T | None], what: str, seconds: float = TIMEOUT_SECONDS) -> T:
    """Returns the first true value of `probe`."""

    def check() -> T:
        value = probe()
        assert value, f"gave up waiting for {what}"
        return value

    return eventually(check, seconds)


def wait_until_equal(probe: Callable[[], object], expected: object) -> None:
    def check() -> None:
        actual = probe()
        assert actual == expected

    eventually(check)


def moment_ms() -> int:
    """A Unix time above the timestamps of all records so far, and not above any to come."""
    moment = time.time_ns() // 1_000_000 + 1
    wait_for(lambda: time.time_ns() // 1_000_000 > moment, "the clock")
    return moment


def eventually(check: Callable[[], T], seconds: float = TIMEOUT_SECONDS) -> T:
    """Repeats `check` until its assertions hold. At the deadline, its last failure stands."""
    deadline = time.monotonic() + seconds
    pause = 0.02
    while time.monotonic() < deadline:
        try:
            return check()
        except AssertionError:
            time.sleep(pause)
            pause = min(pause * 1.3, 0.5)
    return check()
