"""The public libraries and their headers, as //bazel/package:inventory has built them."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Library:
    """One public target, with all that it depends on."""

    label: str
    objects: dict[Path, str]  # Each with the label of its own target.
    link_flags: list[str]


class Inventory:
    def __init__(self, root: Path) -> None:
        """`root` is bazel-bin, or a test's runfiles."""
        listing = json.loads((root / "bazel/package/inventory.json").read_text())
        self.libraries = {
            name: Library(
                entry["label"],
                {root / path: owner for path, owner in entry["objects"].items()},
                entry["link_flags"],
            )
            for name, entry in listing["libraries"].items()
        }
        # By the name that an #include gives.
        self._headers = {
            re.sub(r".*/_virtual_includes/[^/]+/", "", path): root / path
            for entry in listing["libraries"].values()
            for path in entry["headers"]
        }
        self._public = sorted(f"kmirror/{name}" for name in listing["public_headers"])
        if absent := set(self._public) - self._headers.keys():
            raise ValueError(f"no public library has these PUBLIC_HEADERS: {sorted(absent)}")

    def public_headers(self) -> list[str]:
        return self._public

    def included_by(self, header: str) -> set[str]:
        """The project's headers that this one includes, directly or not."""
        found: set[str] = set()
        pending = [header]
        while pending:
            text = self._headers[pending.pop()].read_text()
            names = set(re.findall(r'^#include "(kmirror/.+?)"', text, re.MULTILINE))
            pending += names - found
            found |= names
        return found

    def install_headers(self, folder: Path) -> None:
        for name in self.public_headers():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self._headers[name], folder / name)
