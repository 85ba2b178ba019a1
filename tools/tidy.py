"""Runs clang-tidy with Bazel's compiler flags, skipping what has passed before.

Paths are relative to the root of the project, which is the working directory.
"""

import functools
import hashlib
import json
import os
import platform
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# What only g++ understands, and its warnings.
_UNWANTED_FLAG = re.compile(
    r"-fno-canonical-system-headers|-frandom-seed=.*|-include.*/precompiled/.*|-W(?!no-builtin).*"
)
# Other repositories are read in Bazel's output base, since any build may replace its links to them.
_EXTERNAL_HEADERS = re.compile(r"^external/[^/]+/include$")
# conda-forge's clang would otherwise look for a system root and a libstdc++ of its own.
_SYSTEM_FLAGS = ["--no-default-config", f"--target={platform.machine()}-linux-gnu", "--sysroot=/"]


@dataclass(frozen=True)
class Unit:
    """A source file, perhaps joined from several, and the command that compiles it."""

    source: Path
    arguments: tuple[str, ...]

    @functools.cached_property
    def parts(self) -> dict[int, Path]:
        """The project's files that make up the source, by the line before the first of each."""
        lines = enumerate(self.source.read_text().split("\n"), start=1)
        marks = {number: re.fullmatch(r'#line 1 "(.+)"', line) for number, line in lines}
        return {number: Path(mark[1]) for number, mark in marks.items() if mark} or {0: self.source}

    def locate(self, findings: str) -> str:
        """Replaces each place in the source with that in its part."""

        def in_part(place: re.Match[str]) -> str:
            start = max(number for number in self.parts if number < int(place[1]))
            return f"{self.parts[start]}:{int(place[1]) - start}"

        return re.sub(rf"\S*{re.escape(str(self.source))}:(\d+)", in_part, findings)

    @functools.cached_property
    def files(self) -> set[Path]:
        """Its parts, and the project's headers that they include, directly or not."""
        flags = " ".join(self.arguments)
        folders = [Path(folder) for folder in re.findall(r" (?:-I|-iquote )(\S+)", flags)]
        found: set[Path] = set()
        pending = [part.resolve() for part in self.parts.values()]
        while pending:
            file = pending.pop()
            if file not in found:
                found.add(file)
                for name in _includes(file):
                    candidates = (folder / name for folder in [file.parent, *folders])
                    if header := next((path for path in candidates if path.is_file()), None):
                        pending.append(header.resolve())
        return found

    def fingerprint(self, settings: bytes) -> str:
        """Changes when anything does that clang-tidy's verdict depends on."""
        contents = sorted(hashlib.sha256(file.read_bytes()).digest() for file in self.files)
        command = " ".join(self.arguments).encode()
        return hashlib.sha256(b"".join([settings, command, *contents])).hexdigest()


@functools.cache
def _includes(file: Path) -> list[str]:
    return re.findall(r'^\s*#\s*include "(.+?)"', file.read_text(), re.MULTILINE)


def _bazel(*arguments: str) -> str:
    result = subprocess.run(["bazel", *arguments], check=False, capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(result.stderr)
    return result.stdout


def _load_units() -> list[Unit]:
    """Asks Bazel how it compiles each source, and writes that down for editors too."""
    # This generates headers and links them into _virtual_includes, and compiles nothing.
    _bazel("build", "--output_groups=compilation_prerequisites_INTERNAL_", "//...")
    # A wildcard leaves out the fuzzers, which share one main.cc.
    query = "mnemonic(CppCompile, //... + //tests/fuzz:fuzz-batches)"
    graph = json.loads(_bazel("aquery", "--output=jsonproto", query))
    units = {}
    for action in graph["actions"]:
        arguments = [flag for flag in action["arguments"] if not _UNWANTED_FLAG.fullmatch(flag)]
        arguments = [_EXTERNAL_HEADERS.sub(r"bazel-out/../../../\g<0>", flag) for flag in arguments]
        source = Path(arguments[arguments.index("-c") + 1])
        if not source.name.endswith(".pb.cc"):
            units[source] = Unit(source, (*arguments, *_SYSTEM_FLAGS))
    database = [
        {
            "directory": str(Path.cwd()),
            "file": str(file),
            "arguments": [str(file) if a == str(unit.source) else a for a in unit.arguments],
        }
        for unit in units.values()
        for file in sorted({unit.source, *unit.parts.values()})
    ]
    Path("compile_commands.json").write_text(json.dumps(database, indent=1))
    return list(units.values())


def _select(units: list[Unit], files: list[Path]) -> tuple[list[Unit], list[Path]]:
    """Units that between them read all of `files`, and the files that none reads."""
    selected = [unit for unit in units if set(unit.parts.values()) & set(files)]
    unread = []
    for file in files:
        path = file.resolve()
        if not any(path in unit.files for unit in selected):
            if readers := [unit for unit in units if path in unit.files]:
                selected.append(min(readers, key=lambda unit: len(unit.files)))
            else:
                unread.append(file)
    return selected, unread


def check(files: list[Path], program: Path, cache: Path) -> bool:
    """Prints the findings in `files` and the headers that they include. True if there are none."""
    files = [file for file in files if file.parent != Path("bazel/precompiled")]
    units, unread = _select(_load_units(), files)
    for file in unread:
        print(f"{file}: no Bazel target compiles this file")
    settings = Path(".clang-tidy").read_bytes() + subprocess.check_output([program, "--version"])
    cache.mkdir(parents=True, exist_ok=True)

    def check_unit(unit: Unit) -> bool:
        passed_before = cache / unit.fingerprint(settings)
        if passed_before.exists():
            return True
        # libstdc++ 12's own stable_sort calls a function that it has deprecated.
        lenient = "--extra-arg=-Wno-deprecated-declarations"
        command: list[str | Path] = [program, "--quiet", lenient, "-p", ".", unit.source]
        result = subprocess.run(command, check=False, capture_output=True, text=True)
        if result.returncode != 0:
            print(unit.locate(result.stdout or result.stderr), flush=True)
            return False
        passed_before.touch()
        return True

    # The largest go first, so that no core is left with one at the end.
    units.sort(key=lambda unit: -len(unit.parts))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(check_unit, units))) and not unread
