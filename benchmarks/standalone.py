"""What the benchmarks that have a command of their own share."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from harness.java import Driver
from harness.lab import Lab


def positive(text: str) -> int:
    """The type of a flag that counts something."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


@contextmanager
def temporary_lab() -> Iterator[Lab]:
    with (
        tempfile.TemporaryDirectory(prefix="kmirror-bench-") as folder,
        closing(Driver(Path(folder))) as driver,
        Lab(driver, Path(folder)) as lab,
    ):
        yield lab
