"""Each public header compiles by itself, with only the headers that the archive holds."""

import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from inventory import Inventory

INVENTORY = Inventory(Path())
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def chains(headers: list[str]) -> list[list[str]]:
    """Groups in which each header includes those before it.

    One run of the compiler checks a whole group, as no header is given more than it asks for.
    """
    included = {header: INVENTORY.included_by(header) for header in headers}
    groups: list[list[str]] = []
    for header in sorted(headers, key=lambda name: len(included[name])):
        if fitting := [group for group in groups if group[-1] in included[header]]:
            max(fitting, key=lambda group: len(included[group[-1]])).append(header)
        else:
            groups.append([header])
    return groups


class HeadersTest(unittest.TestCase):
    def setUp(self) -> None:
        self.include = Path(self.enterContext(tempfile.TemporaryDirectory()))
        INVENTORY.install_headers(self.include)

    def check_compiles(self, compiler: list[str], headers: list[str]) -> None:
        result = subprocess.run(
            [*compiler, *WARNINGS, "-fsyntax-only", f"-I{self.include}", "-"],
            input="".join(f'#include "{header}"\n' for header in headers),
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_each_header_compiles_by_itself(self) -> None:
        for chain in chains(INVENTORY.public_headers()):
            with self.subTest(chain):
                self.check_compiles(["c++", "-std=c++20", "-xc++"], chain)

    def test_the_c_headers_are_c99(self) -> None:
        headers = [name for name in INVENTORY.public_headers() if name.startswith("kmirror/capi/")]
        self.assertIn("kmirror/capi/kmirror.h", headers)
        self.check_compiles(["cc", "-std=c99", "-xc"], [*headers, "kmirror/version.h"])

    def test_no_header_shows_a_private_dependency(self) -> None:
        for header in self.include.rglob("*.h"):
            private = r'#include ["<](google/protobuf|openssl|re2)/|\.pb\.h"'
            self.assertNotRegex(header.read_text(), private, header)

    def test_no_public_header_includes_a_private_one(self) -> None:
        public = set(INVENTORY.public_headers())
        leaks = {header: INVENTORY.included_by(header) - public for header in public}
        self.assertEqual({header: names for header, names in leaks.items() if names}, {})

    def test_the_released_programs_include_only_public_headers(self) -> None:
        """Bazel would let them see more than the archive holds."""
        sources = "".join(file.read_text() for file in Path("tests/release").glob("v*/*.c*"))
        included = set(re.findall(r'#include "(kmirror/.+?)"', sources))
        self.assertIn("kmirror/engine.h", included)
        self.assertEqual(included - set(INVENTORY.public_headers()), set())


if __name__ == "__main__":
    unittest.main()
