"""Usage: read_targets.py BUILD_FOLDER [--programs]

Reads the public libraries from the BUILD.bazel files, which are Python too, and writes there:

  targets.cmake  a call of rules.cmake for each of them, and for all that they depend on
  include/       links to the public headers, by the names that an #include gives
  private/       the same for every header

With --programs it reads the archive's programs and the plug-in's library too.

It runs in the root of the project, on a host's machine, so it keeps to Python 3.8.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

# Rules and functions that need no load(), and that no library is made with.
NATIVE = ["config_setting", "exports_files", "filegroup", "genrule", "package", "sh_test"]
# The attributes that change nothing here. The level of optimisation, in copts, is the host's.
IGNORED = {"copts", "name", "rule", "tags", "testonly", "visibility"}
TRANSLATED = {"alwayslink", "deps", "exports", "hdrs", "linkopts", "src", "srcs"}
# The name in dependencies.cmake of each part of libc that linkopts may ask for.
LINKOPTS = {"-ldl": "@dl", "-pthread": "@threads"}


@lru_cache(maxsize=None)  # noqa: UP033
def constants(file: str) -> dict[str, Any]:
    scope: dict[str, Any] = {"load": lambda *_: None}
    exec(compile(Path(file).read_bytes(), file, "exec"), scope)
    return scope


def public_libraries() -> dict[str, str]:
    public = constants("bazel/public.bzl")
    return {**public["PUBLIC_LIBRARIES"], **public["PUBLIC_TEST_LIBRARIES"]}


@lru_cache(maxsize=None)  # noqa: UP033
def rules_of(package: Path) -> dict[str, dict[str, Any]]:
    """The attributes of each target, by its name. `rule` is what made it."""
    rules: dict[str, dict[str, Any]] = {}

    def recorder(rule: str) -> Callable[..., None]:
        def record(*_: object, **attributes: Any) -> None:
            rules[attributes.get("name", "")] = {"rule": rule, **attributes}

        return record

    def load(_: str, *names: str) -> None:
        scope.update({name: recorder(name) for name in names})

    def glob(include: Iterable[str], exclude: Iterable[str] = ()) -> list[str]:
        def matches(patterns: Iterable[str]) -> set[Path]:
            return {file for pattern in patterns for file in package.glob(pattern)}

        inner = {file.parent for file in package.glob("*/**/BUILD.bazel")}
        files = matches(include) - matches(exclude)
        return sorted(str(f.relative_to(package)) for f in files if inner.isdisjoint(f.parents))

    scope: dict[str, Any] = {"load": load, "glob": glob}
    load("", *NATIVE)
    file = package / "BUILD.bazel"
    exec(compile(file.read_bytes(), file, "exec"), scope)
    return rules


def locate(label: str, within: Path = Path()) -> tuple[Path, str]:
    """The package and the name."""
    if label.startswith("//:"):
        return locate(public_libraries()[label[3:]])
    if not label.startswith("//"):
        return within, label.lstrip(":")
    package, _, name = label[2:].partition(":")
    return Path(package), name or Path(package).name


def include_name(header: Path) -> str:
    return "kmirror/" + re.sub("^mirror_lib/", "", header.as_posix())


@dataclass
class Target:
    """One of CMake's."""

    name: str
    link: list[str] = field(default_factory=list)
    needs: set[str] = field(default_factory=set)  # Names of dependencies.cmake.

    def depend_on(self, other: Target) -> None:
        self.link.append(other.name)
        self.needs |= other.needs


def external(label: str) -> Target:
    repository = re.split("[@/]", label)[1]
    if repository == "abseil-cpp":
        return Target("absl::" + re.split("[/:]", label)[-1], needs={repository})
    return Target(f"${{_kmirror_uses_{repository}}}", needs={repository})


class Translation:
    def __init__(self) -> None:
        self.calls: list[str] = []
        self.headers: dict[str, Path] = {}
        # The build is configured again when one changes. A folder does when it gains a file.
        self.inputs = {*Path("bazel").rglob("*.bzl"), Path("cmake/read_targets.py")}
        self._targets: dict[tuple[Path, str], Target] = {}

    def library(self, label: str, within: Path = Path()) -> Target:
        if label.startswith("@"):
            return external(label)
        place = locate(label, within)
        if place not in self._targets:
            self._targets[place] = self._translate(*place)
        return self._targets[place]

    def public(self, name: str, labels: Iterable[str], *arguments: str) -> None:
        target = Target(f"kmirror::{name}")
        for label in labels:
            target.depend_on(self.library(label))
        self._call("public", target, *arguments)

    def _translate(self, package: Path, name: str) -> Target:
        rule = rules_of(package)[name]
        unknown = sorted(rule.keys() - IGNORED - TRANSLATED)
        unknown += [flag for flag in rule.get("copts", []) if not flag.startswith("-O")]
        unknown += [flag for flag in rule.get("linkopts", []) if flag not in LINKOPTS]
        if unknown:
            sys.exit(f"//{package}:{name} has {unknown}, which {__file__} does not translate.")

        target = Target(".".join(["kmirror", *package.parts, name]))
        # Bazel takes a shared library among the sources.
        shared = [label for label in rule.get("srcs", []) if label.endswith(".so")]
        libc = [LINKOPTS[flag] for flag in rule.get("linkopts", [])]
        for label in rule.get("deps", []) + shared + libc:
            target.depend_on(self.library(label, package))
        names = rule.get("srcs", []) + rule.get("hdrs", [])
        files = [Path(*locate(label, package)) for label in names if label not in shared]
        self.headers.update({include_name(file): file for file in files if file.suffix == ".h"})
        self.inputs |= {package / "BUILD.bazel", *(file.parent for file in files)}
        sources = ["SOURCES", *(str(file) for file in files if file.suffix != ".h")]

        if rule["rule"] == "kmirror_library":
            always = ["ALWAYS_LINK"] if rule.get("alwayslink") else []
            self._call("library", target, *always, *sources)
        elif rule["rule"] == "kmirror_binary":
            self._call("program", target, f"FILE {name}", *sources)
        elif rule["rule"] == "kmirror_proto_library":
            proto = package / rule["src"]
            self.headers[include_name(proto)] = proto
            target.depend_on(external("@protobuf"))
            target.needs.add("protoc")
            self._call("proto_library", target, f"PROTO {include_name(proto)}")
        elif rule["rule"] == "kmirror_shared_library":
            file = f"FILE {name[len('lib') : -len('.so')]}"
            version = f"SOVERSION {constants('bazel/shared_library.bzl')['_ABI_VERSION']}"
            exports = f"EXPORTS {Path(*locate(rule['exports'], package))}"
            others = ["SHARED", *(self.library(label, package).name for label in shared)]
            self._call("shared_library", target, file, version, exports, *sources, *others)
        else:
            sys.exit(
                f"//{package}:{name} is a {rule['rule']}, which {__file__} does not translate."
            )
        return target

    def _call(self, function: str, target: Target, *arguments: str) -> None:
        words = [target.name, *arguments, "LINK", *target.link, "NEEDS", *sorted(target.needs)]
        self.calls.append(f"_kmirror_{function}({' '.join(words)})")


def translate(programs: bool) -> Translation:
    """A name that the archive has too gives what it gives there, which is more than in Bazel."""
    bundles = constants("bazel/package/bundles.bzl")
    libraries = public_libraries()
    translation = Translation()
    wider = bundles["static_bundles"](libraries)
    for name, members in {**{name: [name] for name in libraries}, **wider}.items():
        translation.public(name, [libraries[member] for member in members])
    for name, label in bundles["SHARED_LIBRARIES"].items():
        translation.public(name, [label], "SHARED")
    if programs:
        for label in [*bundles["PROGRAMS"], bundles["JNI_LIBRARY"]]:
            translation.library(label)
    return translation


def link_headers(folder: Path, headers: dict[str, Path]) -> None:
    """Leaves what protoc has written there."""
    for old in list(folder.rglob("*")):
        if old.is_symlink():
            old.unlink()
    for name, file in headers.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(file.resolve())


def main(output: Path, programs: bool) -> None:
    translation = translate(programs)
    public = [f"kmirror/{name}" for name in constants("bazel/public.bzl")["PUBLIC_HEADERS"]]
    link_headers(output / "include", {name: translation.headers[name] for name in public})
    link_headers(output / "private", translation.headers)
    inputs = " ".join(sorted(map(str, translation.inputs)))
    watch = f"set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS {inputs})"
    (output / "targets.cmake").write_text("\n".join([*translation.calls, watch, ""]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--programs" in sys.argv[2:])
