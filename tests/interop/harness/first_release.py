"""Release 1.0.0, built from this repository's history."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness.process import ROOT, output_of, tied_to_us

VERSION = "1.0.0"
_COMMIT = "cf07a02"
_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "kmirror")


def programs() -> Path:
    """Its out/bin, with the plug-in and kmirror-micro. The first call takes minutes."""
    out = _CACHE / f"release-{VERSION}"
    if not out.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_CACHE) as folder:
            _build(Path(folder))
            shutil.move(Path(folder, "out"), out)
    return out / "bin"


def _build(folder: Path) -> None:
    sources = folder / "sources.tar"
    output_of(["git", "-C", ROOT, "archive", "--output", sources, _COMMIT])
    output_of(["tar", "--extract", "--file", sources, "-C", folder])
    for command in (
        ["./dev", "plugin"],
        ["./dev", "bench", "micro", "--benchmark_list_tests"],
        ["bazel", "clean", "--expunge"],
    ):
        subprocess.run(tied_to_us(command), cwd=folder, check=True)
