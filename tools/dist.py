"""Builds an archive for each platform into out/dist/, and prints their paths.

Paths are relative to the root of the project, which is the working directory.
"""

import argparse
import fcntl
import os
import re
import runpy
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import portable
from inventory import Inventory, Library
from portable import PLATFORMS, THIS_MACHINE, Platform
from portable_sources import CACHE, SOURCES, ZIG_RUNTIMES, source_folder, zig

BUILT = Path("bazel-bin")
OUTPUT = Path("out/dist")
TEMPLATES = Path("bazel/package")
BUNDLES = runpy.run_path("bazel/package/bundles.bzl")
PUBLIC_HEADERS = runpy.run_path("bazel/public.bzl")["PUBLIC_HEADERS"]
TOOL = "kafka-cluster-mirrors"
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


def file_of(label: str) -> str:
    return label.partition(":")[2]


def programs_for(platform: Platform) -> list[str]:
    return [TOOL] if platform.musl else [file_of(label) for label in BUNDLES["PROGRAMS"]]


def shared_libraries_for(platform: Platform) -> dict[str, str]:
    """The files, by their components' names."""
    names = ["c"] if platform.musl else ["c", "testkit_c"]
    return {name: file_of(BUNDLES["SHARED_LIBRARIES"][name]) for name in names}


def c_components(platform: Platform, built: Path) -> list[Component]:
    """Each requires the one before it."""
    descriptions = {"c": "the C API", "testkit_c": "the test kit's C API"}
    parts: list[Component] = []
    for name, file in shared_libraries_for(platform).items():
        soname = (built / file).resolve().name
        requires = parts[-1] if parts else None
        parts.append(Component(name, descriptions[name], soname, requires, shared=built / file))
    return parts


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


def cxx_components(inventory: Inventory, c: Component) -> list[Component]:
    libraries = inventory.libraries
    bundles = BUNDLES["static_bundles"]({name: each.label for name, each in libraries.items()})
    product, kit = (
        [libraries[name] for name in bundles.pop(key)] for key in ("kmirror", "testkit")
    )
    # What the suites have in common goes with the kit, as each of them is linked whole.
    labels = {libraries[name].label for name in bundles}
    objects = {path: owner for name in bundles for path, owner in libraries[name].objects.items()}
    kit.append(Library("", {path: by for path, by in objects.items() if by not in labels}, []))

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
    return [cxx, testkit, *suites.values()]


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
    elif component.shared:
        own = "-L${libdir} -l" + find(r"^lib(\w+)", component.file) + " -Wl,-rpath,${libdir}"
    else:
        # By its whole name, or the linker would take the test kit's shared library for this one.
        own = "-L${libdir} -l:" + component.file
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


def install_libraries(parts: list[Component], aliases: list[str], version: str, lib: Path) -> None:
    for component in parts:
        write(lib / "pkgconfig" / f"{component.module}.pc", pkg_config_file(component, version))
        if component.shared:
            shutil.copy(component.shared, lib / component.file)
            (lib / component.shared.name).symlink_to(component.file)
        else:
            pack_static_library(component.objects, lib / component.file)
    imports = "\n".join([*map(cmake_import, parts), *aliases])
    for template in TEMPLATES.glob("*.cmake.in"):
        text = fill(template, IMPORTS=imports, VERSION=version)
        write(lib / "cmake/kmirror" / template.stem, text)


def install_for_c(parts: list[Component], version: str, prefix: Path) -> None:
    has_kit = any(component.name == "testkit_c" for component in parts)
    write(prefix / "include/kmirror/version.h", Path("mirror_lib/version.h").read_text())
    for header in PUBLIC_HEADERS:
        if header.startswith("capi/") and (has_kit or not header.startswith("capi/testkit/")):
            write(prefix / "include/kmirror" / header, Path(header).read_text())
    install_libraries(parts, [], version, prefix / "lib")


def install_for_c_and_cxx(parts: list[Component], version: str, prefix: Path) -> None:
    """C++ shares Abseil's types and the standard library's with its host, so it is the system's."""
    subprocess.run(["bazel", "build", "//bazel/package:inventory"], stdout=sys.stderr, check=True)
    inventory = Inventory(BUILT)
    inventory.install_headers(prefix / "include")
    parts = [*parts, *cxx_components(inventory, parts[0])]
    others = sorted(inventory.libraries.keys() - {component.name for component in parts})
    aliases = [cmake_alias(name, inventory.libraries[name]) for name in others]
    install_libraries(parts, aliases, version, prefix / "lib")


def install_programs(programs: list[Path], folder: Path) -> None:
    output_of("install", "-D", "--target-directory", folder, *programs)
    (folder / f"{TOOL}.sh").symlink_to(TOOL)


def jni_name(platform: Platform) -> str:
    return f"libkmirror_jni-linux-{platform.name}.so"


def pack_plugin(builds: dict[Platform, Path], folder: Path) -> None:
    """Leaves there the platforms' libraries, and one jar that holds them all."""
    folder.mkdir()
    for platform, built in builds.items():
        shutil.copy(built / file_of(BUNDLES["JNI_LIBRARY"]), folder / jni_name(platform))
    output_of("plugin/build", "--jar", folder / "kmirror-kafka.jar", folder)


def install_plugin(platform: Platform, plugin: Path, prefix: Path) -> None:
    shutil.copy("plugin/kmirror-kafka-start", prefix / "bin")
    shutil.copy(plugin / "kmirror-kafka.jar", prefix / "lib")
    # For a broker that cannot run what it unpacks from the jar.
    shutil.copy(plugin / jni_name(platform), prefix / "lib")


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
    for name, source in SOURCES.items():
        release = source.release.name.partition(".orig")[0]
        shutil.copy(source_folder(name) / source.licence, folder / f"{release}.txt")
    for name, licence in ZIG_RUNTIMES.items():
        shutil.copy(zig().parent / "lib" / licence, folder / f"{name}.txt")


def for_everyone(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Leaves nothing of the builder's account or umask."""
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return member


def build(platform: Platform) -> Path:
    libraries = [*shared_libraries_for(platform).values(), file_of(BUNDLES["JNI_LIBRARY"])]
    return portable.build(platform, [*programs_for(platform), *libraries])


def pack(platform: Platform, built: Path, plugin: Path, folder: Path) -> Path:
    """Returns the archive, which it leaves in `folder`."""
    version = find(r'#define KMIRROR_VERSION "(.+)"', Path("mirror_lib/version.h").read_text())
    prefix = folder / f"kmirror-{version}-linux-{platform.name}"
    install_for_hosts = install_for_c_and_cxx if platform == THIS_MACHINE else install_for_c
    install_for_hosts(c_components(platform, built), version, prefix)
    install_programs([built / name for name in programs_for(platform)], prefix / "bin")
    install_plugin(platform, plugin, prefix)
    install_go_module(prefix / "share/kmirror/go")
    install_manual(prefix / "share/doc/kmirror", prefix / "include")
    install_notices(prefix / "share/doc/kmirror/notices")
    archive = folder / f"{prefix.name}.tar.gz"
    with tarfile.open(archive, "w:gz", compresslevel=6) as tar:
        tar.add(prefix, prefix.name, filter=for_everyone)
    return archive


def platforms(text: str) -> list[Platform]:
    names = list(PLATFORMS) if text == "all" else text.split(",")
    if unknown := [name for name in names if name not in PLATFORMS]:
        raise argparse.ArgumentTypeError(f"'{unknown[0]}' is none of {', '.join(PLATFORMS)}, all")
    return [PLATFORMS[name] for name in names]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev dist")
    parser.add_argument(
        "--for",
        dest="platforms",
        type=platforms,
        default=THIS_MACHINE.name,
        metavar="PLATFORM,...",
        help=f"of {', '.join(PLATFORMS)}, or all (default: %(default)s)",
    )
    wanted = parser.parse_args().platforms
    for folder in (CACHE, OUTPUT):
        folder.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock, tempfile.TemporaryDirectory(dir=OUTPUT) as work:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Every checkout builds in the same folders.
        builds = {platform: build(platform) for platform in wanted}
        pack_plugin(builds, Path(work, "plugin"))
        for platform, built in builds.items():
            archive = pack(platform, built, Path(work, "plugin"), Path(work))
            print(archive.rename(OUTPUT / archive.name))


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"./dev dist: {error.cmd[0]} failed, as it says above.")
