"""The single-node broker on a volume that is really full or read-only, and on one that is taken."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.broker import Broker
from harness.clients import kcat_write, numbered, values
from harness.kafka import Kafka
from harness.lab import Lab
from harness.process import LOOPBACK, PROGRAMS, Command, Server, output_of, run
from harness.waiting import wait_for


class Volume:
    """A tmpfs of 4 MiB, which only the processes in a mount namespace of its own can see."""

    def __init__(self, lab: Lab, mount_point: Path) -> None:
        mount_point.mkdir()
        self._mount_point = mount_point
        hold = 'mount -t tmpfs -o size=4m tmpfs "$0" && echo mounted && exec sleep infinity'
        command: Command = ["unshare", "--map-root-user", "--mount", "sh", "-c", hold, mount_point]
        self._holder = Server(command, lab.folder / "volume.out")
        self._holder.start()
        lab.callback(self._holder.kill)
        self._holder.wait_until(lambda: "mounted" in self._holder.output())
        self.path = Path(f"/proc/{self._holder.pid}/root{mount_point}")  # As seen from outside.

    def inside(self, command: Command) -> Command:
        namespaces = ["--target", str(self._holder.pid), "--user", "--mount"]
        return ["nsenter", *namespaces, "--preserve-credentials", *command]

    def _remount(self, mode: str) -> None:
        options = ["--options-mode", "ignore", "-o", f"remount,bind,{mode}"]
        output_of(self.inside(["mount", *options, self._mount_point]))

    @contextmanager
    def read_only(self) -> Iterator[None]:
        self._remount("ro")
        yield
        self._remount("rw")

    def fill(self, leaving: int = 0) -> None:
        with (self.path / "ballast").open("ab") as ballast:
            ballast.write(bytes(shutil.disk_usage(self.path).free - leaving))

    def make_room(self) -> None:
        (self.path / "ballast").unlink()


def broker_on_a_volume(lab: Lab) -> tuple[Broker, Volume]:
    broker = Broker(lab.driver, lab.folder / "b")
    volume = Volume(lab, broker.data)
    broker.server.command = volume.inside(broker.server.command)
    broker.data = volume.path
    lab.callback(broker.kill)
    broker.start()
    return broker, volume


def contents(folder: Path) -> dict[Path, bytes]:
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def refusal(command: Command) -> str:
    """The one line with which a broker declines to start."""
    result = run(command)
    assert (result.returncode, result.stdout) == (1, ""), result
    [line] = result.stderr.splitlines()
    return line


def test_a_full_disk_holds_the_mirror_up_until_there_is_room(
    lab: Lab, kafka: Kafka, topic: str
) -> None:
    kafka.create_topic(topic)
    records = numbered("x" * 1000, 2000)
    kcat_write(kafka.address, topic, records, "-X", "batch.num.messages=20")
    broker, volume = broker_on_a_volume(lab)
    volume.fill(leaving=600_000)
    mirror = lab.mirror(kafka, broker, topic, {"fetch.max.bytes": "100000"})
    complaint = f"{topic}-0/{0:020}.log: the disk is full"

    def check_held_up() -> None:
        wait_for(lambda: complaint in str(mirror.status(topic)), "--describe to name the cause")
        wait_for(lambda: complaint in broker.server.output(), "the log to name the cause")
        assert mirror.status(topic)["state"] == "MIRRORING"
        read = values(broker.read(topic))
        assert 0 < len(read) < len(records)
        assert read == records[: len(read)]

    check_held_up()
    volume.fill()
    assert broker.server.stop() == 1
    assert "the disk is full" in broker.server.output().splitlines()[-1]
    held = broker.batches(topic)
    broker.start()
    check_held_up()
    assert broker.batches(topic)[: len(held)] == held

    volume.make_room()
    mirror.wait_until_identical(topic)
    broker.stop()
    assert not list(broker.data.rglob("*.torn"))


def test_a_read_only_directory_is_refused_and_left_as_it_is(
    lab: Lab, kafka: Kafka, topic: str
) -> None:
    kafka.create_topic(topic)
    kafka.write(topic, numbered("before", 10))
    broker, volume = broker_on_a_volume(lab)
    mirror = lab.mirror(kafka, broker, topic)
    mirror.wait_until_identical(topic)
    broker.kill()
    kafka.write(topic, numbered("after", 10))

    before = contents(broker.data)
    assert before
    with volume.read_only():
        assert refusal(broker.server.command).endswith("data/.lock: Read-only file system")
    assert contents(broker.data) == before
    broker.start()
    mirror.wait_until_identical(topic)


def test_a_second_broker_is_refused_and_the_first_goes_on(
    lab: Lab, kafka: Kafka, topic: str
) -> None:
    kafka.create_topic(topic)
    kafka.write(topic, numbered("before", 10))
    broker = lab.broker()
    mirror = lab.mirror(kafka, broker, topic)
    mirror.wait_until_identical(topic)
    epoch = broker.partition(topic).epoch

    second: Command = [PROGRAMS / "kmirror-broker", "--listen", f"{LOOPBACK}:0"]
    line = refusal([*second, "--data-dir", broker.data])
    assert line.endswith(f"{broker.data}/.lock: the directory is in use by another process")
    assert not (broker.data / ".kmirror_cleanshutdown").exists()

    kafka.write(topic, numbered("after", 10))
    mirror.wait_until_identical(topic)
    broker.stop()
    broker.start()
    assert broker.partition(topic).epoch == epoch + 1
    mirror.wait_until_identical(topic)
