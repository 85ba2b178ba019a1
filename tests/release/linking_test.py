"""A host that takes one part of the library gets no more than that."""

import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from inventory import Inventory

LIBRARIES = Inventory(Path()).libraries
# Abseil, what it needs itself, and ISA-L for CRCs.
BASICS = {"absl", "atomic", "isal", "pthread", "rt"}


def packages(name: str) -> set[str]:
    return {re.split("[/:]", owner)[2] for owner in LIBRARIES[name].objects.values()}


def system_libraries(name: str) -> set[str]:
    return set(re.findall(r"(?:^| )-l([^ _]+)", " ".join(LIBRARIES[name].link_flags)))


def has_asio(name: str) -> bool:
    """It is all headers, so only its symbols show it."""
    symbols = subprocess.check_output(["nm", "--demangle", *LIBRARIES[name].objects], text=True)
    return re.search(r"(?<!kmirror::)\basio::", symbols) is not None


class LinkingTest(unittest.TestCase):
    def check_links_alone(self, name: str, allowed: set[str], others: set[str] = BASICS) -> None:
        library = LIBRARIES[name]
        self.assertIn(library.label, library.objects.values())
        self.assertEqual(packages(name) - allowed, set())
        self.assertEqual(system_libraries(name) - others, set())
        self.assertFalse(has_asio(name))
        # Every object goes in, and each of their references must be met.
        output = Path(self.enterContext(tempfile.TemporaryDirectory()), "alone.so")
        command = ["c++", "-shared", "-Wl,--no-undefined", f"-o{output}"]
        subprocess.run([*command, *library.objects, *library.link_flags], check=True)

    def test_epoch(self) -> None:
        self.check_links_alone("epoch", {"wire", "txn", "epoch"})

    def test_txn(self) -> None:
        self.check_links_alone("txn", {"wire", "txn"})

    def test_state(self) -> None:
        self.check_links_alone("state", {"wire", "epoch", "state"})

    def test_the_engine_has_no_asio_openssl_or_codec(self) -> None:
        for name in ("engine", "admin_service"):
            with self.subTest(name):
                layers = {"wire", "epoch", "txn", "state", "async", "mirror_lib"}
                self.check_links_alone(name, layers, BASICS | {"re2", "protobuf-lite"})

    def test_these_checks_see_what_is_there(self) -> None:
        self.assertTrue(has_asio("tcp_source"))
        self.assertIn("adapters", packages("tcp_source"))
        self.assertIn("ssl", system_libraries("tcp_source"))
        self.assertLess({"lz4", "snappy", "z", "zstd"}, system_libraries("records"))


if __name__ == "__main__":
    unittest.main()
