"""The release archives, as `./dev dist` makes them."""

import platform
import re
import subprocess
from pathlib import Path

from harness.process import ROOT, output_of, tied_to_us

[VERSION] = re.findall(r'_VERSION "(.+)"', (ROOT / "mirror_lib/version.h").read_text())
THIS_MACHINE = platform.machine()


def build(*platforms: str) -> None:
    subprocess.run(tied_to_us([ROOT / "dev", "dist", "--for", ",".join(platforms)]), check=True)


def unpack(name: str, folder: Path) -> Path:
    """That platform's archive, under another name than its own."""
    folder.mkdir(exist_ok=True)
    file = ROOT / f"out/dist/kmirror-{VERSION}-linux-{name}.tar.gz"
    output_of(["tar", "--extract", "--strip-components=1", "--file", file, "-C", folder])
    return folder
