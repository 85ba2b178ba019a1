"""A mirror, driven through kafka-cluster-mirrors as an operator would."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.clients import Settings
from harness.cluster import Cluster
from harness.kafka import write_properties
from harness.process import PROGRAMS, Command, output_of, run
from harness.waiting import eventually, wait_until_equal


def cli(address: str, *arguments: str | Path, programs: Path = PROGRAMS) -> Command:
    return [programs / "kafka-cluster-mirrors.sh", "--bootstrap-server", address, *arguments]


@dataclass(frozen=True)
class Mirror:
    name: str
    source: Cluster
    destination: Cluster
    login: Settings | None = None  # The tool's own, with the bootstrap.servers that it is for.
    programs: Path = PROGRAMS  # Where the tool is.

    def command(self, action: str, *arguments: str | Path) -> Command:
        return self.tool(action, *arguments, "--mirror", self.name)

    def tool(self, *arguments: str | Path) -> Command:
        """Like command(), but it names no mirror."""
        if not self.login:
            return cli(self.destination.address, *arguments, programs=self.programs)
        file = write_properties(self.destination.folder / "command.properties", self.login)
        address = self.login["bootstrap.servers"]
        return cli(address, "--command-config", file, *arguments, programs=self.programs)

    def run(self, action: str, *arguments: str | Path) -> str:
        return output_of(self.command(action, *arguments))

    def refusal(self, action: str, *arguments: str | Path) -> str:
        """Why an action fails."""
        result = run(self.command(action, *arguments))
        assert result.returncode == 1, result.stdout
        return result.stderr

    def config_file(self, settings: Settings = {}) -> Path:
        file = self.destination.folder / f"{self.name}.properties"
        return write_properties(file, {"bootstrap.servers": self.source.address, **settings})

    def create(self, settings: Settings = {}) -> None:
        self.run("--create", "--mirror-config", self.config_file(settings))

    def start(self, topics: str) -> None:
        self.run("--start", "--topics", topics)

    def stop(self) -> None:
        self.run("--stop")

    def describe(self) -> list[dict[str, Any]]:
        return list(json.loads(self.run("--describe", "--json")))

    def status(self, topic: str, partition: int = 0) -> dict[str, Any]:
        rows = [r for r in self.describe() if (r["topic"], r["partition"]) == (topic, partition)]
        assert len(rows) == 1, f"{self.name} does not describe {topic}-{partition}"
        return rows[0]

    def wait_for_state(self, state: str, topic: str, partition: int = 0) -> dict[str, Any]:
        def check() -> dict[str, Any]:
            status = self.status(topic, partition)
            assert status["state"] == state, status
            return status

        return eventually(check)

    def wait_until_identical(self, *topics: str) -> None:
        """Until each replica has the source's batches, byte for byte, and says it has no lag."""
        for topic in topics:
            for partition in self.source.metadata().topics[topic]:
                self._wait_until_identical(topic, partition)

    def _wait_until_identical(self, topic: str, partition: int) -> None:
        def check() -> None:
            status = self.status(topic, partition)
            assert (status["state"], status["lag"]) == ("MIRRORING", 0), status
            original = self.source.batches(topic, partition)
            for broker, copy in self.destination.replica_batches(topic, partition).items():
                assert copy == original, (broker, status)
            if original:
                assert status["destinationOffset"] == original[-1].last_offset + 1, status

        eventually(check)

    def wait_for_groups(self, topic: str, groups: list[str], partition: int = 0) -> None:
        """Until the groups, which must all have committed, stand where they do on the source."""
        offsets = self.source.committed_offsets(topic, groups, partition)
        assert offsets.keys() == set(groups)
        wait_until_equal(
            lambda: self.destination.committed_offsets(topic, groups, partition), offsets
        )
