"""Runs what was written against each release, with the single-node broker as the source."""

import os
import re
import tempfile
import unittest
from pathlib import Path
from unittest import mock
from urllib.request import ProxyHandler, build_opener

from harness import wire
from harness.log_files import Batch, read_log
from harness.process import LOOPBACK, Server, free_port, output_of

RELEASE = Path("tests/release/v1_0").absolute()
SECOND_RELEASE = RELEASE.with_name("v2_0")
BROKER = Path("single_node_broker/kmirror-broker").absolute()
TOOL = Path("cli/kafka-cluster-mirrors").absolute()
DEMO = Path("single_node_broker/demo/kmirror-demo").absolute()
SIMULATOR = Path("testkit/simulator/kmirror-sim").absolute()
[VERSION] = re.findall(r'_VERSION "(.+)"', Path("mirror_lib/version.h").read_text())


def series_at(address: str) -> set[str]:
    with build_opener(ProxyHandler({})).open(f"http://{address}/metrics") as response:
        return set(re.findall(r"^kmirror_\w+", response.read().decode(), re.MULTILINE))


class ProgramsTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start_broker(self, name: str, *arguments: str | Path) -> tuple[Server, str]:
        address = f"{LOOPBACK}:{free_port()}"
        listen = ("--listen", address, f"--override=advertised.listeners=PLAINTEXT://{address}")
        command = (BROKER, *listen, "--data-dir", self.folder / name, *arguments)
        broker = Server(command, self.folder / f"{name}.out")
        self.addCleanup(broker.kill)
        broker.start()
        broker.wait_until(lambda: "ready" in broker.output())
        return broker, address

    def start_source(self, *arguments: str | Path) -> str:
        """A broker with six records in the topic `orders`."""
        _, address = self.start_broker("source", *arguments)
        wire.auto_create_topic(address, "orders")
        for values in (["a", "b", "c"], ["d"], ["e", "f"]):
            wire.produce(address, "orders", 0, Batch.of(values))
        return address

    def check_mirrors(self, host: str) -> None:
        copy = self.folder / "copy"
        printed = output_of([RELEASE.parent / host, self.start_source(), "orders", "6", copy])
        original = read_log(self.folder / "source/orders-0")
        self.assertEqual(len(original), 3)
        self.assertEqual(copy.read_bytes(), b"".join(batch.data for batch in original))
        self.assertIn(f"kmirror {VERSION}", printed)

    def test_the_c_host_mirrors(self) -> None:
        self.check_mirrors("v1_0_c_host")

    def test_the_cxx_host_mirrors(self) -> None:
        self.check_mirrors("v1_0_cxx_host")

    def test_the_admin_program_cuts_over(self) -> None:
        source = self.start_source()
        _, address = self.start_broker("b")
        output_of([RELEASE.parent / "v1_0_cxx_admin", address, source, "orders"])
        original = read_log(self.folder / "source/orders-0")
        copy = read_log(self.folder / "b/orders-0")
        self.assertEqual([batch.data for batch in copy[:3]], [batch.data for batch in original])

    def test_the_operators_script_runs(self) -> None:
        source = self.start_source()
        metrics = f"{LOOPBACK}:{free_port()}"
        settings = ["--config", f"{RELEASE}/broker.properties", "--override=never.was=1"]
        broker, address = self.start_broker("b", *settings, f"--override=metrics.listen={metrics}")
        # A key that is no longer read would draw the same warning.
        self.assertEqual(re.findall(r" WARN (\S+)", broker.output()), ["never.was"])

        output_of([RELEASE / "operate.sh", TOOL, source, address, self.folder])

        promised = set((RELEASE / "metrics.txt").read_text().split())
        self.assertEqual(promised - series_at(metrics), set())

    def test_the_script_of_the_second_release_runs(self) -> None:
        self.enterContext(mock.patch.dict(os.environ, KMIRROR_CLIENT_ID="release"))
        metrics = [f"{LOOPBACK}:{free_port()}" for _ in range(2)]
        settings = ["--config", f"{SECOND_RELEASE}/broker.properties"]
        source = self.start_source(*settings, f"--override=metrics.listen={metrics[0]}")
        broker, address = self.start_broker(
            "b", *settings, f"--override=metrics.listen={metrics[1]}"
        )
        self.assertNotIn(" WARN ", broker.output())

        output_of([SECOND_RELEASE / "operate.sh", TOOL, source, address, self.folder])

        # Some have a value only after a later sync.
        missing = set((SECOND_RELEASE / "metrics.txt").read_text().split())

        def has_shown_all() -> bool:
            missing.difference_update(*map(series_at, metrics))
            return not missing

        self.addCleanup(lambda: self.assertEqual(missing, set()))
        broker.wait_until(has_shown_all)

    def test_the_other_programs_keep_their_flags(self) -> None:
        settings = self.folder / "source.properties"
        settings.write_text("client.id=demo\n")
        flags = ["--source", self.start_source(), "--topics=orders", f"--mirror-config={settings}"]
        self.assertIn("orders", output_of([DEMO, *flags]))
        output_of([SIMULATOR, "--first-seed", "1", "--seeds", "1", "--trace", "--keep-going"])

    def test_each_program_reports_the_version(self) -> None:
        for program in (BROKER, TOOL, DEMO, SIMULATOR):
            printed = output_of([program, "--version"])
            self.assertEqual(printed, f"{program.name} (kmirror) {VERSION}\n")


if __name__ == "__main__":
    unittest.main()
