"""Builds cmake/portable for a platform, in the cache, where any checkout finds it up to date.

Paths are relative to the root of the project, which is the working directory.
"""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from portable_sources import CACHE, SOURCES, ZIG, source_folder, zig

GLIBC = "2.28"
_COPY = CACHE / "kmirror"
_HOLDS_NO_SOURCES = re.compile(r"\..*|bazel-.*|benchmarks|docs|go|out|tests|tools")


@dataclass(frozen=True)
class Platform:
    processor: str  # As `uname -m` has it.
    musl: bool = False

    @property
    def name(self) -> str:
        return self.processor + ("-musl" if self.musl else "")

    @property
    def triple(self) -> str:
        return f"{self.processor}-linux-{'musl' if self.musl else f'gnu.{GLIBC}'}"


_ALL = [Platform("x86_64"), Platform("aarch64"), Platform("x86_64", musl=True)]
PLATFORMS = {each.name: each for each in _ALL}
THIS_MACHINE = Platform(platform.machine())


def _update(file: Path, content: bytes) -> None:
    """What is unchanged keeps its time, and so is not built again."""
    if not file.is_file() or file.read_bytes() != content:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)


def _files(root: Path) -> Iterator[Path]:
    for top in root.iterdir():
        if not _HOLDS_NO_SOURCES.fullmatch(top.name):
            found = [top, *top.rglob("*")]
            yield from (file.relative_to(root) for file in found if file.is_file())


def _copy_the_checkout() -> None:
    files = set(_files(Path()))
    _COPY.mkdir(parents=True, exist_ok=True)
    for gone in set(_files(_COPY)) - files:
        (_COPY / gone).unlink()
    for file in files:
        _update(_COPY / file, file.read_bytes())


def _toolchain(target: Platform, folder: Path) -> dict[str, str | Path]:
    """CMake and OpenSSL want each tool to be one word."""
    # zig builds a C++ runtime for each choice of these, so CMake's own trials must have them too.
    flags = f"-target {target.triple} -O2 -g0 -s -fPIC"
    tools = {
        "CMAKE_C_COMPILER": f"cc {flags}",
        "CMAKE_CXX_COMPILER": f"c++ {flags}",
        "CMAKE_AR": "ar",
        "CMAKE_RANLIB": "ranlib",
        "ZIG_COMPILER": f"build-obj -target {target.triple} -OReleaseFast -fstrip -fPIC",
    }
    caches = [f"ZIG_{kind}_CACHE_DIR={CACHE}/zig-cache" for kind in ("GLOBAL", "LOCAL")]
    scripts: dict[str, str | Path] = {}
    for variable, words in tools.items():
        scripts[variable] = script = folder / words.split()[0]
        command = shlex.join(["exec", "env", *caches, str(zig()), *words.split()])
        _update(script, f'#!/bin/sh\n{command} "$@"\n'.encode())
        script.chmod(0o755)
    return scripts


def _jdk() -> Path:
    """As in bazel/jni.bzl. Its JNI headers are the same on every platform here."""
    javac = Path(shutil.which("javac") or sys.exit("The Kafka plug-in needs a JDK."))
    return Path(os.environ.get("JAVA_HOME") or javac.resolve().parents[1])


def build(target: Platform, files: Iterable[str]) -> Path:
    """Returns the folder that has these programs and libraries. Run one build at a time."""
    _copy_the_checkout()
    folder = CACHE / f"build-{ZIG}-{target.triple}"
    variables = {
        **_toolchain(target, folder / "toolchain"),
        **{f"SOURCE_OF_{name}": source_folder(name) for name in SOURCES},
        "CACHE_FOLDER": CACHE,
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": target.processor,
        "JDK": _jdk(),
        "MUSL": target.musl,
        "ZIG_LIBRARY": zig().with_name("lib"),
    }
    configure = ["cmake", "-GNinja", "--log-level=WARNING", f"-S{_COPY}/cmake/portable", "-B"]
    definitions = [f"-D{name}={value}" for name, value in variables.items()]
    subprocess.run([*configure, folder, *definitions], stdout=sys.stderr, check=True)
    targets = [f"out/{file}" for file in files]
    subprocess.run(["cmake", "--build", folder, "-t", *targets], stdout=sys.stderr, check=True)
    return folder / "out"
