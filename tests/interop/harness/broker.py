"""Our single-node broker, as a process."""

from pathlib import Path

from harness.clients import Settings
from harness.cluster import SYNC_INTERVAL, Cluster
from harness.java import Driver
from harness.process import LOOPBACK, PROGRAMS, Server, free_port


class Broker(Cluster):
    _TAILS = "**/*.log"

    def __init__(
        self, driver: Driver, folder: Path, settings: Settings = {}, programs: Path = PROGRAMS
    ) -> None:
        super().__init__(driver, folder)
        self.data = folder / "data"
        self._address = f"{LOOPBACK}:{free_port()}"
        command = [f"{programs}/kmirror-broker", "--listen", self._address]
        command += ["--data-dir", str(self.data)]
        for key, value in {**SYNC_INTERVAL, **settings}.items():
            command += ["--override", f"{key}={value}"]
        self.server = Server(command, folder / "broker.out")

    @property
    def addresses(self) -> list[str]:
        return [self._address]

    def partition_folder(self, topic: str, partition: int = 0) -> Path:
        return self.data / f"{topic}-{partition}"

    def use(self, programs: Path) -> None:
        """Whose broker runs from the next start."""
        self.server.command = [programs / "kmirror-broker", *self.server.command[1:]]

    def start(self) -> None:
        self.server.start()
        self.server.wait_until(lambda: "ready" in self.server.output())

    def stop(self) -> None:
        assert self.server.stop() == 0, self.server.output()

    def kill(self) -> None:
        self.server.kill()
