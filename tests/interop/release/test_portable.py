"""The archives need nothing but libc, show nothing but their API, and run on other systems."""

import re
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from outside import SOURCES, build, check_mirrors, from_conda_forge, pkg_config
from systems import MUSL, after_mounts, debian_with_java, inside, install, java_on_musl

from harness import archive
from harness.clients import numbered, values
from harness.credentials import Authority
from harness.java import NEWEST, kafka_home
from harness.kafka import Kafka, write_properties
from harness.lab import Lab
from harness.mirror import Mirror
from harness.process import LOOPBACK, PROGRAMS, Command, output_of, run

pytestmark = pytest.mark.long

PLATFORMS = ["x86_64", "aarch64", "x86_64-musl"]
Archives = dict[str, Path]


@pytest.fixture(scope="module")
def archives(tmp_path_factory: pytest.TempPathFactory) -> Archives:
    archive.build(*PLATFORMS)
    return {name: archive.unpack(name, tmp_path_factory.mktemp(name)) for name in PLATFORMS}


# What the files ask for, and what they show.


def binaries(prefix: Path) -> Iterator[Path]:
    for file in prefix.rglob("*"):
        if file.is_file() and not file.is_symlink() and file.read_bytes().startswith(b"\x7fELF"):
            yield file


def symbols(file: Path, which: str) -> set[str]:
    return set(output_of(["nm", "--dynamic", "--just-symbols", which, file]).split())


@pytest.mark.parametrize("platform", PLATFORMS)
def test_only_libc_is_needed(archives: Archives, platform: str) -> None:
    libc = r"libc\.so" if "musl" in platform else r"(lib(c|dl|m|pthread|rt)|ld-linux.*)\.so\.\d"
    files = list(binaries(archives[platform]))
    assert len(files) == (3 if "musl" in platform else 7)
    for file in files:
        described = output_of(["readelf", "--dynamic", "--version-info", "--segments", "-W", file])
        needed = set(re.findall(r"\(NEEDED\).*\[(.+)\]", described)) - {"libkmirror.so.1"}
        assert needed
        assert [name for name in needed if not re.fullmatch(libc, name)] == [], file
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", described)), default=0) <= 28, file
        assert re.search(r"GNU_STACK .* RW ", described), f"{file} has an executable stack"


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_libraries_export_only_their_api(archives: Archives, platform: str) -> None:
    lib = archives[platform] / "lib"
    jni = lib / f"libkmirror_jni-linux-{platform}.so"
    assert symbols(jni, "--defined-only") == {"JNI_OnLoad"}
    for library in lib.glob("libkmirror*.so.1"):
        debians = symbols(PROGRAMS / library.stem, "--defined-only")
        api = {name for name in debians if name.startswith("kmirror_")}
        assert symbols(library, "--defined-only") == api


@pytest.mark.parametrize("platform", ["x86_64", "aarch64"])
def test_the_libraries_take_no_symbol_from_a_host(archives: Archives, platform: str) -> None:
    for library in binaries(archives[platform] / "lib"):
        # Abseil's weak references, which it calls only if the host measures its coverage.
        wanted = symbols(library, "--undefined-only") - {"__gcov_dump", "__gcov_flush"}
        assert {name for name in wanted if not re.search("@(GLIBC|KMIRROR)_", name)} == set()
        # zig has a slow one of its own.
        assert any(name.startswith("memcpy@") for name in wanted)


def test_one_jar_serves_every_platform(archives: Archives) -> None:
    jars = [prefix / "lib/kmirror-kafka.jar" for prefix in archives.values()]
    assert len({jar.read_bytes() for jar in jars}) == 1
    with zipfile.ZipFile(jars[0]) as jar:
        for platform, prefix in archives.items():
            name = f"libkmirror_jni-linux-{platform}.so"
            assert jar.read(f"org/kmirror/engine/{name}") == (prefix / "lib" / name).read_bytes()


# The plug-in.


def destination(lab: Lab, prefix: Path, entry: Command) -> Kafka:
    """A Kafka, yet to be started, whose launcher is the archive's and runs after `entry`."""
    kafka = lab.kafka(name="b", plugin=True, start=False)
    *variables, _launcher, properties = kafka.nodes[1].server.command
    # The classes are shared only with this machine's own JVM.
    variables = [re.sub(r"-XX:SharedArchiveFile=\S+", "", str(word)) for word in variables]
    launcher = prefix / "bin/kmirror-kafka-start"
    kafka.nodes[1].server.command = [*entry, *variables, launcher, properties]
    return kafka


def check_fails_over(source: Kafka, copy: Kafka, topic: str, tool: Command) -> None:
    source.create_topic(topic)
    source.write(topic, numbered("before", 1000), settings={"compression.type": "gzip"})
    source.commit_offsets(topic, {topic: 700})
    mirror = Mirror("a-to-b", source, copy)
    by_name = {"bootstrap.servers": source.address.replace(LOOPBACK, "localhost")}
    tool = [*tool, "--bootstrap-server", copy.address, "--mirror", mirror.name]

    output_of([*tool, "--create", "--mirror-config", mirror.config_file(by_name)])
    output_of([*tool, "--start", "--topics", topic])
    mirror.wait_until_identical(topic)
    output_of([*tool, "--verify"])
    output_of([*tool, "--stop", "--drain"])
    copy.write(topic, ["after"])

    assert values(copy.read(topic)) == [*numbered("before", 1000), "after"]
    assert copy.committed_offsets(topic, [topic]) == {topic: 700}


def loaded_by(kafka: Kafka) -> str:
    return Path(f"/proc/{kafka.nodes[1].server.pid}/maps").read_text()


@pytest.mark.parametrize(
    ("suite", "tmp", "library"),
    [("bullseye", "exec", "/tmp/kmirror-"), ("trixie", "noexec", "/lib/libkmirror_jni-linux-")],
    ids=["debian-11", "debian-13-noexec"],
)
def test_kafka_fails_over_with_only_java_added(
    archives: Archives, lab: Lab, kafka: Kafka, topic: str, suite: str, tmp: str, library: str
) -> None:
    prefix = archives["x86_64"]
    entry = inside(debian_with_java(suite), [prefix, lab.folder, kafka_home(NEWEST)], tmp)
    assert f"={suite}\n" in output_of([*entry, "cat", "/etc/os-release"])
    copy = destination(lab, prefix, entry)
    copy.start()

    check_fails_over(kafka, copy, topic, [*entry, prefix / "bin/kafka-cluster-mirrors"])
    assert library in loaded_by(copy)


def test_a_library_that_cannot_run_is_explained(archives: Archives, lab: Lab) -> None:
    prefix = lab.folder / "only the jar"
    shutil.copytree(archives["x86_64"], prefix, ignore=shutil.ignore_patterns("lib?*", "share"))
    entry = inside(debian_with_java("trixie"), [lab.folder, kafka_home(NEWEST)], "noexec")
    result = run(destination(lab, prefix, entry).nodes[1].server.command)
    assert result.returncode == 1
    assert "java.io.tmpdir must be writable and not noexec" in result.stderr


def test_kafka_fails_over_on_musl(archives: Archives, lab: Lab, kafka: Kafka, topic: str) -> None:
    prefix = archives["x86_64-musl"]
    java = java_on_musl(lab.folder / "java")
    # Without the shim that Java gets, musl alone has each symbol.
    output_of([MUSL, "--list", prefix / "lib/libkmirror_jni-linux-x86_64-musl.so"])
    copy = destination(lab, prefix, ["env", f"JAVA_HOME={java}"])
    copy.start()

    check_fails_over(kafka, copy, topic, [prefix / "bin/kafka-cluster-mirrors"])
    assert set(re.findall(r"\S+/libc\.so\S*", loaded_by(copy))) == {str(MUSL.resolve())}


# The C library.


def test_a_c_host_mirrors_on_musl(
    archives: Archives, tmp_path: Path, kafka: Kafka, topic: str
) -> None:
    install("musl-tools")
    flags = pkg_config(archives["x86_64-musl"], "--cflags", "--libs", "kmirror-c")
    build(tmp_path, ["musl-gcc", "-o", "c_host", SOURCES / "c_host.c", *flags])
    check_mirrors(tmp_path / "c_host", kafka, topic)


@pytest.mark.parametrize(
    ("packages", "releases"),
    [
        # Its Protobuf's symbols have the very names of ours.
        ([], "Abseil 20220623, Protobuf 3021012"),
        (["libabseil=20260526", "libprotobuf=7.35"], "Abseil 20260526, Protobuf 7035"),
    ],
    ids=["debians", "current"],
)
def test_a_host_with_its_own_abseil_and_protobuf_mirrors(
    archives: Archives, tmp_path: Path, kafka: Kafka, topic: str, packages: list[str], releases: str
) -> None:
    theirs = from_conda_forge("abseil-and-protobuf", *packages) if packages else Path("/usr")
    flags = pkg_config(archives["x86_64"], "--cflags", "--libs", "kmirror-c")
    build(tmp_path, ["cc", "-c", "-Dmain=mirror", SOURCES / "c_host.c", *flags])
    flags += pkg_config(theirs, "--cflags", "--libs", "protobuf", "absl_cord", "absl_flat_hash_map")
    flags += ["-std=c++20", "-DNDEBUG", "-rdynamic", f"-Wl,-rpath,{theirs}/lib"]
    source = Path(__file__).with_name("own_libraries.cc")
    build(tmp_path, ["c++", "-o", "host", source, "c_host.o", *flags])

    assert releases in check_mirrors(tmp_path / "host", kafka, topic)


# The programs.


def oldest_glibc(subdir: str) -> Path:
    prefix = from_conda_forge(f"glibc-2.28-{subdir}", f"sysroot_{subdir}=2.28")
    [sysroot] = prefix.glob("*-conda-linux-gnu/sysroot")
    return sysroot


def test_the_demo_runs_on_the_oldest_glibc(archives: Archives, tmp_path: Path) -> None:
    lib = oldest_glibc("linux-64") / "lib64"
    loader: Command = [lib / "ld-linux-x86-64.so.2", "--library-path", lib]
    assert "version 2.28" in output_of([*loader, lib / "libc.so.6"])
    demo = archives["x86_64"] / "bin/kmirror-demo"
    assert "The drill passed" in build(tmp_path, [*loader, demo], {"LD_BIND_NOW": "1"})


def test_the_demo_runs_on_arm64_with_hardware_crcs(archives: Archives, tmp_path: Path) -> None:
    install("qemu-user")
    # qemu logs each block of instructions as it first runs.
    qemu: list[str | Path] = ["qemu-aarch64", "-L", oldest_glibc("linux-aarch64")]
    qemu += ["-d", "in_asm", "-D", "log"]
    printed = build(tmp_path, [*qemu, archives["aarch64"] / "bin/kmirror-demo"])

    assert "The drill passed" in printed
    assert "crc32cx" in (tmp_path / "log").read_text()


@pytest.fixture(scope="module")
def tls(shared_lab: Lab) -> tuple[Path, str]:
    """An authority's certificate, and the address of a Kafka that has its own from there."""
    authority = Authority(shared_lab.folder, "authority")
    settings = {"ssl.keystore.type": "PEM", "ssl.keystore.location": str(authority.issue("tls"))}
    kafka = shared_lab.kafka(name="tls", settings=settings, listeners={"TLS": "SSL"})
    return authority.certificate, kafka.nodes[1].addresses["TLS"]


@pytest.mark.parametrize("platform", ["x86_64", "x86_64-musl"])
def test_each_distributions_authorities_are_trusted(
    archives: Archives, tls: tuple[Path, str], tmp_path: Path, platform: str
) -> None:
    install("musl")
    certificate, address = tls
    login = write_properties(tmp_path / "login", {"security.protocol": "SSL"})
    tool = archives[platform] / "bin/kafka-cluster-mirrors"
    command: Command = [tool, "--bootstrap-server", address, "--command-config", login, "--list"]

    def answer_with(bundle: str) -> str:
        system = after_mounts("mount -t tmpfs none /etc", f"install -D {certificate} {bundle}")
        return run(["env", "-uSSL_CERT_FILE", "-uSSL_CERT_DIR", *system, *command]).stderr

    assert "is not trusted" in answer_with("/etc/elsewhere.pem")
    for bundle in (
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "/etc/ssl/ca-bundle.pem",
        "/etc/ssl/cert.pem",
    ):
        # Only a client that has connected can learn this.
        assert "no cluster mirroring" in answer_with(bundle), bundle
