"""The compiler and the libraries that the archive is built from, each pinned by its checksum.

The libraries are their makers' releases, as Debian keeps them. To take a newer one, copy its line
from Debian's index of sources, and set SNAPSHOT to today.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kmirror/portable"

ZIG = "0.15.2"
# Of the Zig project's wheels for x86-64 and arm64.
_ZIG_CHECKSUMS = [
    "806316453d1ede7174ed3fefb8e5348154629089c3bb5fe812dfd0e172fac130",
    "edc0aa60ec964a4cf462d40f68d7de242ddf37fd9a80f2afaee6397059463230",
]
# What zig links in, with the licence's path in its lib/.
ZIG_RUNTIMES = {
    "glibc": "libc/glibc/LICENSES",
    "libc++": "libcxx/LICENSE.TXT",
    "libc++abi": "libcxxabi/LICENSE.TXT",
    "libunwind": "libunwind/LICENSE.TXT",
    "musl": "libc/musl/COPYRIGHT",
    "zig": "../LICENSE",
}

# Debian's mirrors drop a file once it is superseded, and its snapshots never do.
SNAPSHOT = "https://snapshot.debian.org/archive/{archive}/20270101T000000Z/"


@dataclass(frozen=True)
class File:
    path: str  # In Debian's pool/.
    sha256: str

    @property
    def name(self) -> str:
        return Path(self.path).name


@dataclass(frozen=True)
class Source:
    release: File
    licence: str = "LICENSE"
    # Debian's fixes for flaws in code that we link: its packaging, and the patches' names in that.
    packaging: File | None = None
    patches: tuple[str, ...] = ()


SOURCES = {
    "abseil": Source(
        File(
            "main/a/abseil/abseil_20240722.0.orig.tar.gz",
            "df6d1f5ef540725f3851201176a60486aab332410788465c9877910bb471c34a",
        ),
        packaging=File(
            "main/a/abseil/abseil_20240722.0-4.debian.tar.xz",
            "dca57312b567c2188d2c9d4bde57043052f05ec5557df03b3dd510ecc94ceec0",
        ),
        patches=("CVE-2025-0838.patch",),
    ),
    "asio": Source(
        File(
            "main/a/asio/asio_1.30.2.orig.tar.bz2",
            "9f12cef05c0477eace9c68ccabd19f9e3a04b875d4768c323714cbd3a5fa3c2b",
        ),
        licence="LICENSE_1_0.txt",
    ),
    "cli11": Source(
        File(
            "main/c/cli11/cli11_2.4.1+ds.orig.tar.xz",
            "0b8fbf2398875f15f30a675c7f412123a2aaa38df2863e991de72004fd5f1292",
        ),
    ),
    "googletest": Source(
        File(
            "main/g/googletest/googletest_1.16.0.orig.tar.gz",
            "2f54382b5d13d6cd0be2afc524f1e510d37f8ba78c2d439c5bea64ef37e30d01",
        ),
    ),
    "isal": Source(
        File(
            "main/libi/libisal/libisal_2.31.1.orig.tar.gz",
            "e1d5573a4019738243b568ab1e1422e6ab7557c5cae33cc8686944d327ad6bb4",
        ),
    ),
    "json": Source(
        File(
            "main/n/nlohmann-json3/nlohmann-json3_3.11.3.orig.tar.gz",
            "0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406",
        ),
        licence="LICENSE.MIT",
    ),
    "lz4": Source(
        File(
            "main/l/lz4/lz4_1.10.0.orig.tar.gz",
            "537512904744b35e232912055ccf8ec66d768639ff3abe5788d90d792ec5f48b",
        ),
        licence="lib/LICENSE",
    ),
    "openssl": Source(
        File(
            "updates/main/o/openssl/openssl_3.5.10.orig.tar.gz",
            "809c73022dfbda5dc7c6c6908cb838d59cbbace61c02f4e6b5cbf0b3c456ca03",
        ),
        licence="LICENSE.txt",
    ),
    "protobuf": Source(
        File(
            "main/p/protobuf/protobuf_3.21.12.orig.tar.gz",
            "930c2c3b5ecc6c9c12615cf5ad93f1cd6e12d0aba862b572e076259970ac3a53",
        ),
    ),
    "re2": Source(
        File(
            "main/r/re2/re2_20240702.orig.tar.gz",
            "eb2df807c781601c14a260a507a5bb4509be1ee626024cb45acbd57cb9d4032b",
        ),
    ),
    "snappy": Source(
        File(
            "main/s/snappy/snappy_1.2.2.orig.tar.gz",
            "90f74bc1fbf78a6c56b3c4a082a05103b3a56bb17bca1a27e052ea11723292dc",
        ),
        licence="COPYING",
    ),
    "utfcpp": Source(
        File(
            "main/u/utfcpp/utfcpp_4.0.5.orig.tar.gz",
            "ffc668a310e77607d393f3c18b32715f223da1eac4c4d6e0579a11df8e6b59cf",
        ),
    ),
    "zlib": Source(
        File(
            "main/z/zlib/zlib_1.3.dfsg+really1.3.1.orig.tar.gz",
            "60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb",
        ),
    ),
    "zstd": Source(
        File(
            "main/libz/libzstd/libzstd_1.5.7+dfsg.orig.tar.xz",
            "0c092ef267edce57ba7f3f2645c861f72eaf5e76273c6c3632869423464b90a5",
        ),
    ),
}


def _once(result: Path, make: Callable[[Path], object]) -> Path:
    """`make` writes it under another name, so that what was interrupted never looks whole."""
    if not result.exists():
        result.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=result.parent) as folder:
            make(Path(folder, result.name))
            Path(folder, result.name).rename(result)
    return result


def _addresses(file: File) -> list[str]:
    """At the mirrors that apt uses, if it uses Debian's, and then in the snapshot."""
    label = "Debian-Security" if file.path.startswith("updates/") else "Debian"
    query = [str(Path(__file__).with_name("debian-mirrors")), label]
    mirrors = subprocess.run(query, capture_output=True, text=True, check=False).stdout.split()
    homes = [mirror for mirror in mirrors if mirror.startswith("http")]
    return [f"{home}pool/{file.path}" for home in [*homes, SNAPSHOT.format(archive=label.lower())]]


def _download(file: File, copy: Path) -> None:
    print(f"Fetching {file.name}", file=sys.stderr)
    failures = []
    for address in _addresses(file):
        try:
            with urllib.request.urlopen(address, timeout=60) as response:
                copy.write_bytes(response.read())
                return
        except OSError as error:
            failures.append(f"\n  {address}: {error}")
    sys.exit(f"Cannot fetch {file.name}. Put it in {CACHE}/downloads.{''.join(failures)}")


def _fetch(file: File) -> Path:
    copy = _once(CACHE / "downloads" / file.name, lambda partial: _download(file, partial))
    if hashlib.sha256(copy.read_bytes()).hexdigest() != file.sha256:
        sys.exit(f"{copy} does not have the SHA-256 {file.sha256}. Delete it, and try again.")
    return copy


def _unpack(source: Source, folder: Path) -> None:
    folder.mkdir()
    extract = ["tar", "--no-same-owner", "--warning=none", "--strip-components=1", "-xf"]
    subprocess.run([*extract, _fetch(source.release)], cwd=folder, check=True)
    if source.packaging:
        subprocess.run([*extract, _fetch(source.packaging)], cwd=folder, check=True)
    for patch in source.patches:
        subprocess.run(["patch", "-s", "-p1", "-i", f"patches/{patch}"], cwd=folder, check=True)


def source_folder(name: str) -> Path:
    """Its name changes with its content, which makes the build follow."""
    source = SOURCES[name]
    content = " ".join([source.release.sha256, *source.patches])
    folder = CACHE / "sources" / f"{name}-{hashlib.sha256(content.encode()).hexdigest()[:8]}"
    return _once(folder, lambda partial: _unpack(source, partial))


def _install_zig(folder: Path) -> None:
    print(f"Fetching zig {ZIG}", file=sys.stderr)
    wanted = " ".join([f"ziglang=={ZIG}", *(f"--hash=sha256:{each}" for each in _ZIG_CHECKSUMS)])
    options = [
        "--quiet",
        "--no-compile",
        "--root-user-action=ignore",
        "--requirement=/dev/stdin",
        f"--target={folder}",
    ]
    pip = [sys.executable, "-m", "pip", "install", *options]
    subprocess.run(pip, input=wanted, text=True, check=True)


def zig() -> Path:
    """Clang and lld, with the headers and stubs of every libc, as one program."""
    return _once(CACHE / f"zig-{ZIG}", _install_zig) / "ziglang/zig"
