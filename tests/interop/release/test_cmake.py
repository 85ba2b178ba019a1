"""Hosts outside the checkout that build kmirror from source with CMake."""

import json
import os
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from outside import (
    SOURCES,
    build,
    check_c_libraries,
    check_mirrors,
    from_conda_forge,
    last_commit,
    pkg_config,
)

from harness.kafka import Kafka
from harness.process import ROOT, output_of, run

PUBLIC = runpy.run_path(str(ROOT / "bazel/public.bzl"))
LIBRARIES = {**PUBLIC["PUBLIC_LIBRARIES"], **PUBLIC["PUBLIC_TEST_LIBRARIES"]}
SHARED = runpy.run_path(str(ROOT / "bazel/package/bundles.bzl"))["SHARED_LIBRARIES"]
JOBS = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "2")

ADD_KMIRROR = f'add_subdirectory("{ROOT}" kmirror)'

# From here on, CMake finds nothing that is installed.
HIDE_THE_SYSTEM = """
set(CMAKE_FIND_ROOT_PATH "${PROJECT_SOURCE_DIR}")
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
"""

ONLY_ABSEIL_AND_ISAL = f"""
find_package(absl REQUIRED)
add_library(my_isal INTERFACE)
target_link_libraries(my_isal INTERFACE isal)
set(KMIRROR_ISA_L_TARGET my_isal)
{HIDE_THE_SYSTEM}
"""


class Host:
    def __init__(self, folder: Path, *parts: str, cmake: str | Path = "cmake") -> None:
        self.folder = folder
        self.output = folder / "build"
        self.cmake = cmake
        start = ["cmake_minimum_required(VERSION 3.24)", "project(host C CXX)"]
        (folder / "CMakeLists.txt").write_text("\n".join([*start, *parts, ""]))
        (folder / "main.cc").write_text("int main() {}\n")

    def configure(self, *flags: str) -> None:
        command = [self.cmake, "-B", self.output, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *flags]
        build(self.folder, [*command, "-Werror=dev", "-Werror=deprecated"])

    def refusal(self) -> str:
        result = run([self.cmake, "-S", self.folder, "-B", self.output])
        assert result.returncode == 1
        return result.stderr

    def build(self) -> None:
        build(self.folder, [self.cmake, "--build", self.output, "--parallel", JOBS])

    def commands(self, target: str = "") -> dict[Path, list[str]]:
        """How each file of the targets that end in this name is compiled."""
        return {
            Path(entry["file"]): shlex.split(entry["command"])
            for entry in json.loads((self.output / "compile_commands.json").read_text())
            if f"{target}.dir/" in entry["command"]
        }

    def sources(self, root: Path) -> set[str]:
        """Those of kmirror in `root`. Each target includes its own in one file."""
        text = "".join(file.read_text() for file in self.commands())
        return set(re.findall(rf'#include "{re.escape(str(root))}/(.+)"', text))


def program(*names: str) -> str:
    targets = " ".join(f"kmirror::{name}" for name in names)
    return f"add_executable(program main.cc)\ntarget_link_libraries(program PRIVATE {targets})"


def own_library(name: str, *aliases: str) -> str:
    """Stands in for one that the host builds. Whatever uses it has -DOWN_name."""
    lines = [f"add_library({name} INTERFACE)"]
    lines += [f"target_compile_definitions({name} INTERFACE OWN_{name})"]
    return "\n".join(lines + [f"add_library({alias} ALIAS {name})" for alias in aliases])


@pytest.fixture
def source_tree(tmp_path: Path) -> Path:
    """A copy of the work tree, which no other test writes to."""
    tree = tmp_path / "a copy"
    listing = ["git", "-C", str(ROOT), "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in output_of(listing).splitlines():
        if (ROOT / name).is_file():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(ROOT / name, tree / name)
    return tree


def test_cmake_has_the_names_and_the_sources_that_bazel_has(tmp_path: Path) -> None:
    host = Host(tmp_path, ADD_KMIRROR, program("kmirror", *LIBRARIES, *SHARED))
    host.configure()

    labels = " ".join([*LIBRARIES.values(), *SHARED.values()])
    query = rf'filter("^//.*\.cc?$", kind("source file", deps(set({labels}))))'
    in_bazel = build(ROOT, ["bazel", "query", query]).split()

    assert "//wire:types.cc" in in_bazel
    assert host.sources(ROOT) == {label[2:].replace(":", "/") for label in in_bazel}


def test_the_pure_packages_need_only_abseil_and_isal(tmp_path: Path, source_tree: Path) -> None:
    example = shutil.copy(ROOT / "examples/converge/main.cc", tmp_path / "converge.cc")
    host = Host(
        tmp_path,
        ONLY_ABSEIL_AND_ISAL,
        f'add_subdirectory("{source_tree}" kmirror)',
        f'add_executable(converge "{example}")',
        "target_link_libraries(converge PRIVATE kmirror::epoch)",
        program("wire", "txn", "epoch", "state"),
    )
    before = {file: file.stat().st_mtime_ns for file in source_tree.rglob("*")}

    host.configure("-DCMAKE_CXX_FLAGS=-Werror")
    host.build()

    assert output_of([host.output / "converge"]).startswith("truncate to offset 5:")
    assert {file: file.stat().st_mtime_ns for file in source_tree.rglob("*")} == before


def test_a_host_keeps_its_flags_and_builds_only_what_it_links(tmp_path: Path) -> None:
    host = Host(tmp_path, ADD_KMIRROR, "add_executable(unrelated main.cc)")
    host.configure()
    host.build()

    [command] = host.commands("/unrelated").values()
    assert [word for word in command if word.startswith("-")] == ["-o", "-c"]
    assert list(host.output.glob("kmirror/**/*.o")) == []


def test_a_host_gets_the_public_headers_and_none_of_our_warnings(tmp_path: Path) -> None:
    host = Host(tmp_path, ADD_KMIRROR, program("kmirror"))
    host.configure()

    [command] = host.commands("/program").values()
    folder = Path(command[command.index("-isystem") + 1])
    headers = [str(file.relative_to(folder / "kmirror")) for file in folder.rglob("*.h")]
    assert sorted(headers) == sorted(PUBLIC["PUBLIC_HEADERS"])
    assert [word for word in command if re.match("-[IWOf]", word)] == []


def test_the_hosts_own_abseil_and_protobuf_are_used(tmp_path: Path) -> None:
    text = (ROOT / "bazel/system_libraries.bzl").read_text()
    lists = "".join(re.findall(r'_absl\("\w+", \[(.+)\]\)', text))
    host = Host(
        tmp_path,
        own_library("abseil", *(f"absl::{name}" for name in re.findall(r"\w+", lists))),
        own_library("protobuf", "protobuf::libprotobuf"),
        "add_executable(protoc main.cc)\nadd_executable(protobuf::protoc ALIAS protoc)",
        ADD_KMIRROR,
        program("state_codec"),
    )
    host.configure()

    [command] = host.commands("kmirror.state.record_codec").values()
    assert {"-DOWN_abseil", "-DOWN_protobuf"} < set(command)
    linking = (host.output / "CMakeFiles/program.dir/link.txt").read_text()
    assert not re.search("libabsl|libprotobuf", linking)
    [rules] = host.output.glob("kmirror/CMakeFiles/*state_proto.dir/build.make")
    assert re.search(r"state\.pb\.cc: protoc$", rules.read_text(), re.MULTILINE)


def test_a_missing_library_is_named_when_a_target_needs_it(tmp_path: Path) -> None:
    host = Host(tmp_path, ONLY_ABSEIL_AND_ISAL, ADD_KMIRROR, program("tcp_source"))
    assert "kmirror::needs-asio-and-nlohmann_json-and-openssl-and-re2-and-utfcpp" in host.refusal()


def test_a_second_copy_of_a_library_is_refused_where_it_would_be_linked(tmp_path: Path) -> None:
    late = own_library("gtest", "GTest::gtest")
    Host(tmp_path, ADD_KMIRROR, late, program("kmirror")).configure()

    host = Host(tmp_path, ADD_KMIRROR, late, program("log_store_contract"))
    assert "kmirror::needs-googletest-to-be-added-before-kmirror" in host.refusal()


def test_a_build_notices_a_new_source(tmp_path: Path, source_tree: Path) -> None:
    host = Host(tmp_path, f'add_subdirectory("{source_tree}" kmirror)')
    host.configure()

    (source_tree / "state/internal/new.cc").touch()
    host.build()

    assert "state/internal/new.cc" in host.sources(source_tree)


def test_an_attribute_that_cmake_would_miss_is_refused(tmp_path: Path, source_tree: Path) -> None:
    file = source_tree / "txn/BUILD.bazel"
    file.write_text(file.read_text().replace('name = "txn",', 'name = "txn", defines = ["X"],'))
    host = Host(tmp_path, f'add_subdirectory("{source_tree}" kmirror)')
    assert "//txn:txn has ['defines']" in host.refusal()


# Everything, from a git URL, which gives the last commit and not the work tree.

CURRENT = [
    *("clangxx=23", "cmake=4", "libabseil=20260526", "libprotobuf=7.35"),
    *("asio", "gtest", "isa-l", "lz4-c", "nlohmann_json", "openssl", "re2", "snappy", "utfcpp"),
    *("zlib", "zstd"),
]

STRICT = ["-DCMAKE_CXX_FLAGS=-Werror", "-DCMAKE_SHARED_LINKER_FLAGS=-Wl,--no-undefined"]

# v1_0 has the programs of 1.0, with the CMakeLists.txt that they use for the archive.
WHOLE_HOST = """
find_package(absl 20260526 REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
include(FetchContent)
FetchContent_Declare(kmirror GIT_REPOSITORY "@URL@" GIT_TAG @COMMIT@ OVERRIDE_FIND_PACKAGE)
FetchContent_MakeAvailable(kmirror)
add_subdirectory(v1_0)

file(GLOB example "${kmirror_SOURCE_DIR}/examples/c_host/*.c")
list(FILTER example EXCLUDE REGEX "/main.c$")
add_executable(c_suites ${example})
target_link_libraries(c_suites PRIVATE kmirror::testkit_c)

# All of a package goes in, and what its target names must meet each reference.
set(CMAKE_CXX_STANDARD_LIBRARIES -Wl,--no-whole-archive)
foreach(name wire txn epoch state records state_codec engine)
  add_executable(only_${name} main.cc)
  target_link_libraries(only_${name} PRIVATE -Wl,--whole-archive kmirror::${name})
endforeach()
"""

EVERY_HEADER = """
target_sources(program PRIVATE headers.cc)
target_compile_options(program PRIVATE -Wall -Wextra -Wpedantic --no-system-header-prefix=kmirror/)
"""


@pytest.mark.long
def test_clang_with_current_abseil_and_protobuf(tmp_path: Path, kafka: Kafka, topic: str) -> None:
    prefix = from_conda_forge("clang-23", *CURRENT)
    shutil.copytree(SOURCES, tmp_path / "v1_0")
    includes = [f'#include "kmirror/{name}"\n' for name in PUBLIC["PUBLIC_HEADERS"]]
    (tmp_path / "headers.cc").write_text("".join(includes))
    text = WHOLE_HOST.replace("@URL@", ROOT.as_uri()).replace("@COMMIT@", last_commit())
    host = Host(tmp_path, text, program(*LIBRARIES), EVERY_HEADER, cmake=prefix / "bin/cmake")

    host.configure(
        f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DCMAKE_C_COMPILER={prefix}/bin/clang",
        f"-DCMAKE_CXX_COMPILER={prefix}/bin/clang++",
        *STRICT,
    )
    host.build()

    [command] = host.commands("kmirror.state.record_codec").values()
    assert {f"{prefix}/bin/clang++", "-Wall", "-Wextra", "-Werror"} < set(command)
    for name in ("cxx_host", "c_host"):
        check_mirrors(host.output / "v1_0" / name, kafka, f"{topic}-{name}")
        loaded = output_of(["ldd", host.output / "v1_0" / name])
        folders = re.findall(r"=> (\S+)/lib(?:absl_strings|protobuf)\.so", loaded)
        assert [Path(folder).resolve() for folder in folders] == [prefix.resolve() / "lib"] * 2
    assert "MetadataLogContract" in build(tmp_path, [host.output / "v1_0/cxx_test"])
    assert "checks passed" in build(tmp_path, [host.output / "c_suites"])


@pytest.mark.long
def test_gcc_with_debians_libraries_installs_the_c_api(
    tmp_path: Path, kafka: Kafka, topic: str
) -> None:
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    build(tmp_path, ["git", "clone", ROOT.as_uri(), clone])
    # Unoptimised, which takes half the time. Bazel's build shows the optimiser's warnings.
    build(clone, ["cmake", "-B", "out/cmake", "-DCMAKE_BUILD_TYPE=None", *STRICT])
    build(clone, ["cmake", "--build", "out/cmake", "--parallel", JOBS])
    build(clone, ["cmake", "--install", "out/cmake", "--prefix", prefix])
    assert build(clone, ["git", "status", "--porcelain"]) == ""
    clone.rename(tmp_path / "gone")

    flags = pkg_config(prefix, "--cflags", "--libs", "kmirror-c")
    build(tmp_path, ["cc", "-o", "c_host", SOURCES / "c_host.c", *flags])
    check_mirrors(tmp_path / "c_host", kafka, topic)
    check_c_libraries(prefix, tmp_path)
    headers = {str(file.relative_to(prefix / "include/kmirror")) for file in prefix.rglob("*.h")}
    assert headers == {"version.h"} | {h for h in PUBLIC["PUBLIC_HEADERS"] if h.startswith("capi/")}
