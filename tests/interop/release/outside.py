"""What the tests of hosts outside the checkout share."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from harness.archive import VERSION
from harness.clients import numbered
from harness.kafka import Kafka
from harness.process import ROOT, Command, output_of, tied_to_us

SOURCES = ROOT / "tests/release/v1_0"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kmirror"
BUILD_SECONDS = 1800


def build(folder: Path, command: Command, variables: Mapping[str, str] = {}) -> str:
    result = subprocess.run(
        tied_to_us(command),
        cwd=folder,
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        check=False,
        timeout=BUILD_SECONDS,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def from_conda_forge(name: str, *packages: str) -> Path:
    """The folder that holds these packages, which are kept for the next run."""
    prefix = CACHE / name
    listing = prefix / "conda-meta/kmirror-packages"
    if not listing.exists() or listing.read_text().split() != list(packages):
        options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
        build(ROOT, ["micromamba", "create", *options, "--prefix", prefix, *packages])
        listing.write_text(" ".join(packages))
    return prefix


def last_commit() -> str:
    return output_of(["git", "-C", ROOT, "rev-parse", "HEAD"]).strip()


def pkg_config(prefix: Path, *arguments: str) -> list[str]:
    search = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    return shlex.split(build(prefix, ["pkg-config", *arguments], search))


def check_mirrors(host: Path, kafka: Kafka, topic: str) -> str:
    """Returns what the host printed."""
    kafka.create_topic(topic)
    for codec in ("none", "zstd"):
        kafka.write(topic, numbered(codec, 500), settings={"compression.type": codec})
    copy = host.parent / "copy"

    printed = output_of([host, kafka.address, topic, "1000", copy])

    assert copy.read_bytes() == b"".join(batch.data for batch in kafka.batches(topic))
    assert f"kmirror {VERSION}" in printed
    return printed


def check_c_libraries(prefix: Path, folder: Path) -> None:
    """A C harness builds and runs with nothing but pkg-config's flags, and both libraries load."""
    flags = pkg_config(prefix, "--cflags", "--libs", "kmirror-testkit-c", "rdkafka")
    source = ROOT / "tests/testkit/loopback/c_test.c"
    build(folder, ["cc", "-Wall", "-Werror", "-o", "harness", source, *flags])
    build(folder, [folder / "harness"])
    # Another language loads one library by its path, and that must find the other.
    load = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).kmirror_version"
    build(folder, [sys.executable, "-c", load, prefix / "lib/libkmirror_testkit.so.1"])
