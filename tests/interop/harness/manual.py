"""Reads the project's Markdown, and runs the commands in it."""

import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from harness.process import PROGRAMS, ROOT, Command, output_of
from harness.waiting import TIMEOUT_SECONDS

_FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^#+ (.*)$", re.MULTILINE)
_FUNCTION = re.compile(r"\w+\(\) \{.*\}")


@dataclass(frozen=True)
class Block:
    heading: str
    language: str
    text: str


@dataclass(frozen=True)
class Page:
    path: Path

    @property
    def prose(self) -> str:
        """All but the blocks."""
        return _FENCE.sub("", self.path.read_text())

    @property
    def headings(self) -> list[str]:
        return _HEADING.findall(self.prose)

    @property
    def blocks(self) -> list[Block]:
        text = self.path.read_text()
        return [
            Block(_HEADING.findall(_FENCE.sub("", text[: fence.start()]))[-1], fence[2], fence[3])
            for fence in _FENCE.finditer(text)
        ]


def is_excerpt(snippet: str, file: Path) -> bool:
    """Whether the file has these lines in a row, however they are indented."""

    def lines(text: str) -> str:
        return "".join(f"\n{line.strip()}" for line in text.splitlines()) + "\n"

    return lines(snippet) in lines(file.read_text())


class Reader:
    """Types a page's blocks into a shell in `folder`. It fails if it has left one out.

    `replacements` turns the page's names and addresses into the test's own.
    """

    def __init__(
        self, blocks: Sequence[Block], folder: Path, replacements: Mapping[str, str]
    ) -> None:
        self._unread = list(blocks)
        self._folder = folder
        self._replacements = replacements
        self._functions: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        assert failure or not self._unread, f"no test runs these blocks: {self._unread}"

    def take(self, heading: str, language: str) -> str:
        """The next block under the heading that begins so."""
        block = next(block for block in self._unread if block.heading.startswith(heading))
        assert block.language == language, block
        self._unread.remove(block)
        return block.text

    def run(self, heading: str) -> str:
        return self.type(self.take(heading, "sh"))

    def type(self, commands: str) -> str:
        """Every command must succeed. Gives what they print."""
        return output_of(self._shell(commands))

    @contextmanager
    def running(self, heading: str) -> Iterator[Path]:
        """For a block that goes on until it is interrupted. Gives the file of its output."""
        output = self._folder / "running.out"
        # timeout passes the signal on to all that the shell has started.
        tied = ["setpriv", "--pdeathsig", "TERM", "timeout", f"{10 * TIMEOUT_SECONDS}"]
        command = [*tied, *self._shell(self.take(heading, "sh"))]
        with output.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as shell:
            try:
                yield output
                assert shell.poll() is None, output.read_text()
            finally:
                shell.terminate()

    def _shell(self, commands: str) -> Command:
        for written, ours in self._replacements.items():
            commands = commands.replace(written, ours)
        for address in re.findall(r"[\w.]+:\d{4,5}", commands):
            assert address in self._replacements.values(), f"{address} is not this test's"
        script = "\n".join([*self._functions, commands])
        self._functions += _FUNCTION.findall(commands)
        place = ["env", f"--chdir={self._folder}", f"PATH={PROGRAMS}:{os.environ['PATH']}"]
        return [*place, "bash", "-euo", "pipefail", "-c", script]


README = Page(ROOT / "README.md")
RUNBOOKS = Page(ROOT / "docs" / "runbooks.md")
MIGRATION = [block for block in RUNBOOKS.blocks if block.heading == "Migration"]
