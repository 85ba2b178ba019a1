"""Packs what `./dev dist` has built into out/dist/, and prints the archive's path.

Paths are relative to the root of the project, which is the working directory.
"""

import os
import platform
import re
import runpy
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from inventory import Inventory, Library

BUILT = Path("bazel-bin")
TEMPLATES = Path("bazel/package")
BUNDLES = runpy.run_path("bazel/package/bundles.bzl")
PROGRAMS = ["kafka-cluster-mirrors", "kmirror-broker", "kmirror-demo", "kmirror-sim"]
MANUAL = [
    "README.md",
    "CHANGELOG.md",
    "LICENSE",
    "docs",
    "examples/c_host",
    "examples/converge",
    "examples/embed",
    "examples/failover_test",
    "examples/simulate",
]
# Debian's packages of static libraries, or of headers with code, which the archive then holds.
COMPILED_IN = [
    "libabsl-dev",
    "libasio-dev",
    "libcli11-dev",
    "libgtest-dev",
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
    shared: Path | None = None

    def chain(self) -> "list[Component]":
        return [self, *(self.requires.chain() if self.requires else [])]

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


def fill(template: Path, **values: str) -> str:
    return re.sub(r"@(\w+)@", lambda name: values[name[1]], template.read_text())


def link_flags(libraries: Iterable[Library], known: Iterable[str] = ()) -> list[str]:
    """The system's libraries. Of repeats the last stays, as a static one must follow its users."""
    flags = [flag for library in libraries for flag in library.link_flags]
    wanted = [flag for flag in flags if re.match("-l|-L|-pthread", flag) and flag not in known]
    return list(dict.fromkeys(wanted[::-1]))[::-1]


def shared_library(name: str, description: str, requires: Component | None = None) -> Component:
    built = BUILT / BUNDLES["SHARED_LIBRARIES"][name].removeprefix("//").replace(":", "/")
    soname = find(r"soname: \[(.+)\]", output_of("readelf", "--dynamic", built))
    return Component(name, description, soname, requires, shared=built)


def static_library(
    name: str, description: str, requires: Component, libraries: list[Library]
) -> Component:
    """What these libraries are made of, less what `requires` brings."""
    below = requires.chain()
    objects = {path for library in libraries for path in library.objects}
    objects = objects.difference(*(component.objects for component in below))
    flags = link_flags(libraries, [flag for component in below for flag in component.link_flags])
    file = "libkmirror_cxx.a" if name == "kmirror" else f"libkmirror_{name}.a"
    return Component(name, description, file, requires, sorted(objects), flags)


def components(inventory: Inventory) -> list[Component]:
    libraries = inventory.libraries
    bundles = BUNDLES["static_bundles"]({name: each.label for name, each in libraries.items()})
    product, kit = (
        [libraries[name] for name in bundles.pop(key)] for key in ("kmirror", "testkit")
    )
    # What the suites have in common goes with the kit, as each of them is linked whole.
    labels = {libraries[name].label for name in bundles}
    objects = {path: owner for name in bundles for path, owner in libraries[name].objects.items()}
    kit.append(Library("", {path: by for path, by in objects.items() if by not in labels}, []))

    c = shared_library("c", "the C API")
    testkit_c = shared_library("testkit_c", "the test kit's C API", c)
    cxx = static_library("kmirror", "the C++ and C APIs", c, product)
    testkit = static_library("testkit", "the test kit", cxx, kit)
    suites: dict[str, Component] = {}  # By label.
    for name in sorted(bundles, key=lambda name: len(libraries[name].objects)):
        suite = libraries[name]
        # The stories build on a suite, which a program must not get twice.
        base = next((suites[label] for label in suite.objects.values() if label in suites), testkit)
        suites[suite.label] = replace(
            static_library(name, "tests of a host's adapter", base, [suite]), whole=True
        )
    return [c, testkit_c, cxx, testkit, *suites.values()]


def pack_static_library(objects: list[Path], library: Path) -> None:
    # Objects of different targets share names, which would hide each other from `ar x`.
    with tempfile.TemporaryDirectory() as folder:
        members = []
        for path in objects:
            name = "-".join(part for part in path.relative_to(BUILT).parts if part != "_objs")
            members.append(shutil.copyfile(path, Path(folder, name)))
        output_of("ar", "rcsD", library, *members)


def install_shared_library(built: Path, library: Path) -> None:
    output_of("install", "--strip", built, library)
    # Bazel has it look for other libraries in its own tree. Cut short, that is the same folder.
    library.write_bytes(library.read_bytes().replace(b"\0$ORIGIN/", b"\0$ORIGIN\0"))


def pkg_config_file(component: Component, version: str) -> str:
    if component.whole:
        own = f"-Wl,--whole-archive,${{libdir}}/{component.file},--no-whole-archive"
    else:
        own = "-L${libdir} -l" + find(r"^lib(\w+)", component.file)
    if component.shared:
        own += " -Wl,-rpath,${libdir}"
    return fill(
        TEMPLATES / "module.pc.in",
        MODULE=component.module,
        DESCRIPTION=component.description,
        VERSION=version,
        REQUIRES=f"{component.requires.module} = {version}" if component.requires else "",
        LIBS=" ".join([own, *component.link_flags]),
    )


def cmake_import(component: Component) -> str:
    arguments = [component.name, component.file, *(["WHOLE"] if component.whole else [])]
    if component.requires:
        arguments += ["LINK", f"kmirror::{component.requires.name}", *component.link_flags]
    return f"_kmirror_import({' '.join(arguments)})"


def cmake_alias(name: str, library: Library) -> str:
    """A build from source has a target for each public name. Here it stands for its component."""
    holders = {"//capi/testkit": "testkit_c", "//capi": "c", "//testkit": "testkit", "": "kmirror"}
    holder = next(holders[prefix] for prefix in holders if library.label.startswith(prefix))
    return f"_kmirror_alias({name} {holder})"


def install_libraries(inventory: Inventory, version: str, lib: Path) -> None:
    parts = components(inventory)
    for component in parts:
        write(lib / "pkgconfig" / f"{component.module}.pc", pkg_config_file(component, version))
        if component.shared:
            install_shared_library(component.shared, lib / component.file)
            (lib / component.shared.name).symlink_to(component.file)
        else:
            pack_static_library(component.objects, lib / component.file)
    others = sorted(inventory.libraries.keys() - {component.name for component in parts})
    aliases = [cmake_alias(name, inventory.libraries[name]) for name in others]
    imports = "\n".join([*map(cmake_import, parts), *aliases])
    for template in TEMPLATES.glob("*.cmake.in"):
        text = fill(template, IMPORTS=imports, VERSION=version)
        write(lib / "cmake/kmirror" / template.stem, text)


def install_programs(prefix: Path) -> None:
    programs = [f"out/bin/{name}" for name in PROGRAMS]
    output_of("install", "-D", "--strip", "--target-directory", prefix / "bin", *programs)
    (prefix / "bin/kafka-cluster-mirrors.sh").symlink_to("kafka-cluster-mirrors")
    shutil.copy("out/bin/kmirror-kafka-start", prefix / "bin")
    shutil.copy("out/lib/kmirror-kafka.jar", prefix / "lib")


def relink(page: Path, manual: Path, include: Path) -> str:
    """The page, with links to headers turned to the archive's, and those to other code undone."""

    def rewrite(link: re.Match[str]) -> str:
        target = os.path.relpath(page.parent / link["path"], manual)
        header = include / "kmirror" / re.sub("^mirror_lib/?", "", target)
        # What names no file of the project is no link, but code such as a lambda.
        if (manual / target).exists() or not Path(target).exists():
            return link[0]
        if header.exists():
            return f"[{link['text']}]({os.path.relpath(header, page.parent)})"
        return link["text"]

    links = r"\[(?P<text>[^]\n]+)\]\((?P<path>[\w./-]+)(#[\w-]*)?\)"
    return re.sub(links, rewrite, page.read_text())


def install_manual(manual: Path, include: Path) -> None:
    for source in map(Path, MANUAL):
        (manual / source).parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, manual / source, ignore=shutil.ignore_patterns("*.bazel"))
        else:
            shutil.copy(source, manual / source)
    for page in manual.rglob("*.md"):
        page.write_text(relink(page, manual, include))


def install_go_module(folder: Path) -> None:
    # kfake/ is a module of its own, into which a checkout fetches another project's code.
    shutil.copytree("go", folder, ignore=shutil.ignore_patterns("kfake", "*_test.go"))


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
        install_go_module(prefix / "share/kmirror/go")
        install_manual(prefix / "share/doc/kmirror", prefix / "include")
        install_notices(prefix / "share/doc/kmirror/notices")
        with tarfile.open(partial, "w:gz", compresslevel=6) as tar:
            tar.add(prefix, name, filter=for_everyone)
        partial.rename(archive)
    print(archive)


if __name__ == "__main__":
    main()
