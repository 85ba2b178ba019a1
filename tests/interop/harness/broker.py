"""Our single-node broker, as a process."""

from pathlib import Path

from harness.clients import Settings
from harness.cluster import Cluster
from harness.java import Driver
from harness.log_files import Batch
from harness.process import LOOPBACK, PROGRAMS, Server, free_port

SYNC_INTERVAL_SECONDS = 1


class Broker(Cluster):
    def __init__(self, driver: Driver, folder: Path, settings: Settings = {}) -> None:
        super().__init__(driver, folder)
        self.data = folder / "data"
        self._address = f"{LOOPBACK}:{free_port()}"
        command = [f"{PROGRAMS}/kmirror-broker", "--listen", self._address]
        command += ["--data-dir", str(self.data)]
        defaults = {"mirror.metadata.refresh.interval.ms": str(SYNC_INTERVAL_SECONDS * 1000)}
        for key, value in {**defaults, **settings}.items():
            command += ["--override", f"{key}={value}"]
        self.server = Server(command, folder / "broker.out")

    @property
    def addresses(self) -> list[str]:
        return [self._address]

    def partition_folder(self, topic: str, partition: int = 0) -> Path:
        return self.data / f"{topic}-{partition}"

    def has_preserved(self, topic: str, batches: list[Batch]) -> bool:
        """Whether these batches, which the log no longer has, are still on the disk."""
        assert batches
        assert not set(batches) & set(self.batches(topic))
        files = [file.read_bytes() for file in self.data.rglob("*.log")]
        return all(any(batch.data in file for file in files) for batch in batches)

    def start(self) -> None:
        self.server.start()
        self.server.wait_until(lambda: "ready" in self.server.output())

    def stop(self) -> None:
        assert self.server.stop() == 0, self.server.output()

    def kill(self) -> None:
        self.server.kill()
