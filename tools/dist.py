"""Packs what `./dev dist` has built into out/dist/, and prints the archive's path.

Paths are relative to the root of the project, which is the working directory.
"""

import os
import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from inventory import Inventory, Library

BUILT = Path("bazel-bin")
TEMPLATES = Path("bazel/package")
PROGRAMS = ["kafka-cluster-mirrors", "kmirror-broker", "kmirror-demo", "kmirror-sim"]
MANUAL = [
    "README.md",
    "CHANGELOG.md",
    "LICENSE",
    "docs",
    "examples/converge",
    "examples/embed",
    "examples/simulate",
]
# Debian's packages of libraries whose headers hold code, which is then part of the archive.
COMPILED_IN = [
    "libabsl-dev",
    "libasio-dev",
    "libcli11-dev",
    "libprotobuf-dev",
    "libutfcpp-dev",
    "nlohmann-json3-dev",
]


@dataclass(frozen=True)
class Component:
    """One library of the archive: kmirror::NAME to CMake, and `module` to pkg-config."""

    name: str
    description: str
    file: str
    requires: "Component | None" = None
    objects: list[Path] = field(default_factory=list)
    link_flags: list[str] = field(default_factory=list)
    # Nothing refers to a contract suite's tests, so the linker must be told to keep them.
    whole: bool = False

    @property
    def module(self) -> str:
        return self.name if self.name == "kmirror" else "kmirror-" + self.name.replace("_", "-")


def find(pattern: str, text: str) -> str:
    [match] = re.findall(pattern, text)
    return str(match)


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, env={**os.environ, "LC_ALL": "C"})


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def link_flags(libraries: Iterable[Library], known: Iterable[str] = ()) -> list[str]:
    """The system's libraries. Of repeats the last stays, as a static one must follow its users."""
    flags = [flag for library in libraries for flag in library.link_flags]
    wanted = [flag for flag in flags if re.match("-l|-L|-pthread", flag) and flag not in known]
    return list(dict.fromkeys(wanted[::-1]))[::-1]


def components(inventory: Inventory, soname: str) -> list[Component]:
    libraries = {name: each for name, each in inventory.libraries.items() if name != "capi"}
    suites = {name: libraries.pop(name) for name in list(libraries) if name.endswith("_contract")}
    kit = [libraries.pop(name) for name in ("testkit", "simulator")]

    c = Component("c", "the C API", soname)
    objects = sorted({path for library in libraries.values() for path in library.objects})
    flags = link_flags(libraries.values())
    cxx = Component("kmirror", "the C++ and C APIs", "libkmirror_cxx.a", c, objects, flags)

    tests = {
        name: [path for path, owner in suite.objects.items() if owner == suite.label]
        for name, suite in suites.items()
    }
    rest = {path for library in [*kit, *suites.values()] for path in library.objects}
    rest = rest.difference(objects, *tests.values())
    testkit = Component(
        "testkit", "the test kit", "libkmirror_testkit.a", cxx, sorted(rest), link_flags(kit, flags)
    )
    return [c, cxx, testkit] + [
        Component(
            name,
            "a contract suite",
            f"libkmirror_{name}.a",
            testkit,
            tests[name],
            link_flags([suite], flags),
            whole=True,
        )
        for name, suite in suites.items()
    ]


def pack_static_library(objects: list[Path], library: Path) -> None:
    # Objects of different targets share names, which would hide each other from `ar x`.
    with tempfile.TemporaryDirectory() as folder:
        members = []
        for path in objects:
            name = "-".join(part for part in path.relative_to(BUILT).parts if part != "_objs")
            members.append(shutil.copyfile(path, Path(folder, name)))
        output_of("ar", "rcsD", library, *members)


def pkg_config_file(component: Component, version: str) -> str:
    if component.whole:
        own = f"-Wl,--whole-archive,${{libdir}}/{component.file},--no-whole-archive"
    else:
        own = "-L${libdir} -l" + find(r"^lib(\w+)", component.file)
    if not component.objects:
        own += " -Wl,-rpath,${libdir}"
    return f"""\
prefix=${{pcfiledir}}/../..
libdir=${{prefix}}/lib
includedir=${{prefix}}/include

Name: {component.module}
Description: Cluster mirroring for Kafka-compatible brokers: {component.description}
Version: {version}
Requires: {f"{component.requires.module} = {version}" if component.requires else ""}
Cflags: -I${{includedir}}
Libs: {" ".join([own, *component.link_flags])}
"""


def cmake_import(component: Component) -> str:
    arguments = [component.name, component.file, *(["WHOLE"] if component.whole else [])]
    if component.requires:
        arguments += ["LINK", f"kmirror::{component.requires.name}", *component.link_flags]
    return f"_kmirror_import({' '.join(arguments)})"


def install_libraries(inventory: Inventory, version: str, lib: Path) -> None:
    shared = BUILT / "capi/libkmirror.so"
    soname = find(r"soname: \[(.+)\]", output_of("readelf", "--dynamic", shared))
    output_of("install", "-D", "--strip", shared, lib / soname)
    (lib / shared.name).symlink_to(soname)
    parts = components(inventory, soname)
    for component in parts:
        if component.objects:
            pack_static_library(component.objects, lib / component.file)
        write(lib / "pkgconfig" / f"{component.module}.pc", pkg_config_file(component, version))
    imports = "\n".join(map(cmake_import, parts))
    for template in TEMPLATES.glob("*.cmake.in"):
        text = template.read_text().replace("@IMPORTS@", imports).replace("@VERSION@", version)
        write(lib / "cmake/kmirror" / template.stem, text)


def install_programs(prefix: Path) -> None:
    programs = [f"out/bin/{name}" for name in PROGRAMS]
    output_of("install", "-D", "--strip", "--target-directory", prefix / "bin", *programs)
    (prefix / "bin/kafka-cluster-mirrors.sh").symlink_to("kafka-cluster-mirrors")
    shutil.copy("out/bin/kmirror-kafka-start", prefix / "bin")
    shutil.copy("out/lib/kmirror-kafka.jar", prefix / "lib")


def relink(page: Path, manual: Path, include: Path) -> str:
    """The page, with links to headers turned to the archive's, and those to other code undone."""

    def replace(link: re.Match[str]) -> str:
        target = os.path.relpath(page.parent / link["path"], manual)
        header = include / "kmirror" / re.sub("^mirror_lib/?", "", target)
        # What names no file of the project is no link, but code such as a lambda.
        if (manual / target).exists() or not Path(target).exists():
            return link[0]
        if header.exists():
            return f"[{link['text']}]({os.path.relpath(header, page.parent)})"
        return link["text"]

    links = r"\[(?P<text>[^]\n]+)\]\((?P<path>[\w./-]+)(#[\w-]*)?\)"
    return re.sub(links, replace, page.read_text())


def install_manual(manual: Path, include: Path) -> None:
    for source in map(Path, MANUAL):
        (manual / source).parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, manual / source, ignore=shutil.ignore_patterns("*.bazel"))
        else:
            shutil.copy(source, manual / source)
    for page in manual.rglob("*.md"):
        page.write_text(relink(page, manual, include))


def install_notices(folder: Path) -> None:
    folder.mkdir()
    for package in COMPILED_IN:
        shutil.copy(Path("/usr/share/doc", package, "copyright"), folder / f"{package}.txt")


def for_everyone(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Leaves nothing of the builder's account or umask."""
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return member


def main() -> None:
    version = find(r'#define KMIRROR_VERSION "(.+)"', Path("mirror_lib/version.h").read_text())
    name = f"kmirror-{version}-linux-{platform.machine()}"
    archive = Path("out/dist", f"{name}.tar.gz")
    inventory = Inventory(BUILT)
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=archive.parent) as folder:
        prefix, partial = Path(folder, name), Path(folder, archive.name)
        inventory.install_headers(prefix / "include")
        install_libraries(inventory, version, prefix / "lib")
        install_programs(prefix)
        install_manual(prefix / "share/doc/kmirror", prefix / "include")
        install_notices(prefix / "share/doc/kmirror/notices")
        with tarfile.open(partial, "w:gz", compresslevel=6) as tar:
            tar.add(prefix, name, filter=for_everyone)
        partial.rename(archive)
    print(archive)


if __name__ == "__main__":
    main()
