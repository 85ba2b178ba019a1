"""Hosts outside the checkout, built from the archive or from a git URL, mirror from real Kafka.

Their sources are those of tests/release/v1_0. A git URL gives the last commit, not the work tree.
"""

import re
import shutil
from collections.abc import Mapping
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

from harness import archive
from harness.archive import VERSION
from harness.kafka import Kafka
from harness.process import ROOT, output_of, run

pytestmark = pytest.mark.long


@pytest.fixture
def project(tmp_path: Path) -> Path:
    return Path(shutil.copytree(SOURCES, tmp_path / "host"))


# The archive.


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    archive.build(archive.THIS_MACHINE)
    return archive.unpack(archive.THIS_MACHINE, tmp_path_factory.mktemp("unpacked"))


@pytest.mark.parametrize("module", ["kmirror", "kmirror-c"])
def test_cc_with_pkg_config(
    prefix: Path, project: Path, kafka: Kafka, topic: str, module: str
) -> None:
    flags = pkg_config(prefix, "--cflags", "--libs", module)
    build(project, ["cc", "-Wall", "-Werror", "-o", "c_host", "c_host.c", *flags])

    assert f"libkmirror.so.1 => {prefix}/" in output_of(["ldd", project / "c_host"])
    check_mirrors(project / "c_host", kafka, topic)


def test_cmake(prefix: Path, project: Path, kafka: Kafka, topic: str) -> None:
    printed = build(project, ["cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}"])
    build(project, ["cmake", "--build", "build", "--parallel", "2"])

    assert f"Found kmirror {VERSION}" in printed
    for host in ("cxx_host", "c_host"):
        check_mirrors(project / "build" / host, kafka, f"{topic}-{host}")
    assert "MetadataLogContract" in output_of([project / "build/cxx_test"])
    # The same objects also link by pkg-config.
    objects = sorted(project.glob("build/CMakeFiles/cxx_test.dir/*.o"))
    flags = pkg_config(prefix, "--libs", "gtest_main", "kmirror-metadata-log-contract")
    build(project, ["c++", "-o", "cxx_test", *objects, *flags])
    assert "MetadataLogContract" in output_of([project / "cxx_test", "--gtest_list_tests"])


def test_the_archives_example_passes_two_suites_in_one_program(
    prefix: Path, tmp_path: Path
) -> None:
    (tmp_path / "CMakeLists.txt").write_text(f"""
        project(embed CXX)
        find_package(kmirror REQUIRED)
        include_directories("{prefix}/share/doc")
        add_executable(suites "{prefix}/share/doc/kmirror/examples/embed/contract_test.cc")
        target_link_libraries(
          suites gtest_main kmirror::log_store_contract kmirror::metadata_log_contract
          kmirror::log_store_stories)
    """)
    build(tmp_path, ["cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}"])
    build(tmp_path, ["cmake", "--build", "build"])

    passed = re.findall(r" OK \] \w+/(\w+)\.", output_of([tmp_path / "build/suites"]))

    assert set(passed) == {"LogStoreContract", "MetadataLogContract"}


def test_the_archives_c_libraries(prefix: Path, tmp_path: Path) -> None:
    check_c_libraries(prefix, tmp_path)


def test_the_archives_c_example_passes_the_suites(prefix: Path, tmp_path: Path) -> None:
    example = prefix / "share/doc/kmirror/examples/c_host"
    sources = [file for file in example.glob("*.c") if file.name != "main.c"]
    flags = pkg_config(prefix, "--cflags", "--libs", "kmirror-testkit-c")
    build(tmp_path, ["cc", "-std=c11", "-o", "suites", *sources, *flags])
    assert re.search(r"^([1-9]\d*) of \1 checks passed", build(tmp_path, [tmp_path / "suites"]))


def test_the_archives_go_module_builds(prefix: Path) -> None:
    go = Path(build(ROOT, ["tools/fetch-go"]).strip(), "go")
    variables = {"CGO_ENABLED": "1", "CC": "cc", "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    built = build(prefix / "share/kmirror/go", [go, "list", "-export", "./..."], variables)
    assert {"kmirror", "kmirror/kmirrortest"} <= set(built.split())


def test_the_archives_failover_example_passes(prefix: Path, tmp_path: Path) -> None:
    (tmp_path / "CMakeLists.txt").write_text(f"""
        project(shop CXX)
        find_package(kmirror REQUIRED)
        include_directories("{prefix}/share/doc")
        add_executable(shop "{prefix}/share/doc/kmirror/examples/failover_test/failover_test.cc")
        target_link_libraries(shop gtest_main gtest rdkafka kmirror::loopback)
    """)
    build(tmp_path, ["cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}"])
    build(tmp_path, ["cmake", "--build", "build"])
    assert "[       OK ]" in output_of([tmp_path / "build/shop"])


@pytest.mark.parametrize("wish", ["99.0", "COMPONENTS nothing"])
def test_cmake_refuses_what_the_archive_lacks(prefix: Path, tmp_path: Path, wish: str) -> None:
    text = f"project(host NONE)\nfind_package(kmirror {wish} REQUIRED)\n"
    (tmp_path / "CMakeLists.txt").write_text(text)
    result = run(["cmake", "-S", tmp_path, "-B", tmp_path / "b", f"-DCMAKE_PREFIX_PATH={prefix}"])
    assert result.returncode == 1
    assert re.search(rf"version: {VERSION}|no component nothing", result.stderr)


def test_the_archives_demo_runs_the_drill(prefix: Path) -> None:
    assert "failback" in build(prefix.parent, [prefix / "bin/kmirror-demo"]).lower()


def test_everything_in_the_archive_reports_one_version(prefix: Path) -> None:
    programs = list(prefix.glob("bin/*"))
    assert {"kafka-cluster-mirrors.sh", "kmirror-kafka-start"} < {file.name for file in programs}
    for program in programs:
        assert output_of([program, "--version"]).endswith(f" {VERSION}\n")
    modules = [file.stem for file in prefix.glob("lib/pkgconfig/*.pc")]
    assert set(pkg_config(prefix, "--modversion", *modules)) == {VERSION}


def test_nothing_in_the_archive_leads_out_of_it(prefix: Path) -> None:
    for file in filter(Path.is_file, prefix.rglob("*")):
        assert file.resolve().is_relative_to(prefix)
        assert f"{ROOT}/".encode() not in file.read_bytes(), file
    pages = list(prefix.rglob("*.md"))
    assert prefix / "share/doc/kmirror/docs/installing.md" in pages
    for page in pages:
        for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text()):
            assert (page.parent / link).exists(), f"{page} links to {link}"


# Bazel.

WORKSPACE = """
load("@bazel_tools//tools/build_defs/repo:git.bzl", "git_repository")
git_repository(name = "kmirror", remote = "{remote}", commit = "{commit}")
load("@kmirror//bazel:system_libraries.bzl", "kmirror_system_libraries")
kmirror_system_libraries()
load("@kmirror//bazel:offline_rules.bzl", "kmirror_offline_rules")
kmirror_offline_rules()
"""

MODULE = """
bazel_dep(name = "rules_cc")
bazel_dep(name = "kmirror")
git_override(module_name = "kmirror", remote = "{remote}", commit = "{commit}")
system_libraries = use_extension("@kmirror//bazel:extensions.bzl", "system_libraries")
use_repo(system_libraries, "abseil-cpp", "googletest")
"""


def forwarding(*rules: str) -> str:
    return "".join(f"def {rule}(**kwargs):\n    native.{rule}(**kwargs)\n" for rule in rules)


# What Bazel 7 itself would fetch from the registry.
STAND_INS: dict[str, dict[str, str]] = {
    "apple_support": {},
    "buildozer": {},
    "protobuf": {},
    "rules_cc": {
        "cc/BUILD": "",
        "cc/defs.bzl": forwarding(
            "cc_binary", "cc_library", "cc_test", "cc_toolchain", "cc_toolchain_suite"
        ),
    },
    "rules_java": {},
    "rules_license": {"rules/BUILD": "", "rules/license.bzl": "def license(**kwargs):\n    pass\n"},
    "rules_proto": {},
    "rules_python": {"python/BUILD": "", "python/defs.bzl": forwarding("py_library", "py_test")},
    "zlib": {},
}


PLATFORMS = """
module(name = "platforms")
bazel_dep(name = "rules_license")
use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")
"""


def write_module(folder: Path, files: Mapping[str, str]) -> str:
    """Returns the flag that puts it in the place of the registry's."""
    module = {"MODULE.bazel": f'module(name = "{folder.name}")\n', "BUILD": ""}
    for name, text in {**module, **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return f"--override_module={folder.name}={folder}"


class Bazel:
    """A host's workspace, in which nothing of this project's .bazelrc applies."""

    def __init__(self, project: Path, bzlmod: bool) -> None:
        self.project = project
        self._variables: dict[str, str] = {}
        self._command: list[str | Path] = ["bazel"]
        self._flags = ["--cxxopt=-std=c++20", "--experimental_repository_disable_download"]
        name, text = ("MODULE.bazel", MODULE) if bzlmod else ("WORKSPACE", WORKSPACE)
        (project / name).write_text(text.format(remote=ROOT.as_uri(), commit=last_commit()))
        (project / "host.BUILD").rename(project / "BUILD")
        if bzlmod:
            self._use_bazel_7()

    def _use_bazel_7(self) -> None:
        prefix = from_conda_forge("bazel-7.7.1", "bazel=7.7.1")
        self._variables = {"JAVA_HOME": f"{prefix}/lib/jvm"}
        self._command = [prefix / "bin/bazel", "--nosystem_rc", "--nohome_rc"]
        (self.project / "WORKSPACE.bzlmod").touch()
        registry = self.project.parent / "modules"
        self._flags += [f"--registry={registry.as_uri()}", "--lockfile_mode=off"]
        self._flags += [write_module(registry / name, files) for name, files in STAND_INS.items()]
        # Bazel brings `platforms` along, but not as a module.
        [platforms] = prefix.glob("share/bazel/install/*/platforms")
        shutil.copytree(platforms, registry / "platforms")
        (registry / "platforms/MODULE.bazel").write_text(PLATFORMS)
        self._flags.append(f"--override_module=platforms={registry}/platforms")

    def run(self, verb: str, *arguments: str) -> str:
        startup = ["--batch", f"--output_base={self.project.parent}/output"]
        command = [*self._command, *startup, verb, *self._flags, *arguments]
        return build(self.project, command, self._variables)


def test_bazel_finds_every_target_and_builds_a_small_one(project: Path) -> None:
    bazel = Bazel(project, bzlmod=False)
    assert "-Werror" not in bazel.run("aquery", "mnemonic(CppCompile, deps(//...))")
    bazel.run("build", "@kmirror//:epoch")


@pytest.mark.parametrize("bzlmod", [False, True], ids=["workspace", "bzlmod"])
def test_bazel(project: Path, kafka: Kafka, topic: str, bzlmod: bool) -> None:
    Bazel(project, bzlmod).run("build", "//:cxx_host")
    check_mirrors(project / "bazel-bin/cxx_host", kafka, topic)


def test_a_bzlmod_host_brings_a_library_of_its_own(project: Path) -> None:
    bazel = Bazel(project, bzlmod=True)
    target = 'cc_library(name = "re2", linkopts = ["-lown"], visibility = ["//visibility:public"])'
    flag = write_module(project.parent / "re2", {"BUILD": target})
    with (project / "MODULE.bazel").open("a") as module:
        module.write('bazel_dep(name = "re2")\noverride_repo(system_libraries, "re2")\n')

    actions = bazel.run("aquery", flag, "mnemonic(CppLink, //...)")

    assert "-lown" in actions
    assert "-lre2" not in actions
