"""kafka-cluster-mirrors and the demo, as an operator meets them."""

import socket
import subprocess
from collections.abc import Iterator

import pytest

from harness.clients import numbered, values
from harness.kafka import Kafka, write_properties
from harness.lab import Lab
from harness.mirror import Mirror, cli
from harness.process import LOOPBACK, PROGRAMS, Command, output_of, run, tied_to_us
from harness.waiting import wait_for
from harness.wire import Api


@pytest.fixture
def dead_address() -> Iterator[str]:
    """A port of ours on which nothing listens."""
    with socket.socket() as holder:
        holder.bind((LOOPBACK, 0))
        yield f"{LOOPBACK}:{holder.getsockname()[1]}"


def check_refused(command: Command, cause: str) -> None:
    result = run(command)
    assert result.returncode == 1
    assert result.stdout == ""
    [line] = result.stderr.splitlines()
    assert cause in line


def test_each_mistake_gets_one_line(lab: Lab, kafka: Kafka, dead_address: str) -> None:
    broker = lab.broker()
    mirror = Mirror("wanted", kafka, broker)
    unreachable = write_properties(lab.folder / "dead", {"bootstrap.servers": dead_address})

    check_refused(mirror.command("--create", "--mirror-config", unreachable), dead_address)
    check_refused(mirror.command("--create", "--mirror-config", lab.folder / "absent"), "absent")
    for action in ("--describe", "--stop", "--pause", "--resume", "--recover", "--delete"):
        check_refused(mirror.command(action), "wanted")
    check_refused(mirror.command("--start", "--topics", ".*"), "wanted")
    check_refused(cli(dead_address, "--list"), dead_address)
    mirror.create()
    check_refused(mirror.command("--create", "--mirror-config", mirror.config_file()), "wanted")
    check_refused(mirror.command("--start", "--topics", "orders-("), "orders-(")
    check_refused(mirror.command("--start", "--topics", "no-such-topic"), "no-such-topic")
    assert mirror.describe() == []


def test_a_topic_name_cannot_lead_out_of_the_data_directory(
    lab: Lab, kafka: Kafka, topic: str
) -> None:
    for name in (f"aa-{topic}", f"ok-{topic}"):
        kafka.create_topic(name)
        kafka.write(name, ["record"])
    link, broker = lab.link(kafka), lab.broker()
    link.disguise(f"aa-{topic}", f"../{topic}")
    mirror = Mirror("hostile", kafka, broker)
    mirror.create({"bootstrap.servers": link.address})

    run(mirror.command("--start", "--topics", f".*{topic}"))
    run(mirror.command("--start", "--topics", f"ok-{topic}"))

    mirror.wait_until_identical(f"ok-{topic}")
    assert [row["topic"] for row in mirror.describe()] == [f"ok-{topic}"]
    assert list(lab.folder.rglob(f"*{topic}*")) == [broker.partition_folder(f"ok-{topic}")]


def test_pause_holds_across_a_restart_until_resume(lab: Lab, kafka: Kafka, topic: str) -> None:
    paused, running = f"{topic}-paused", f"{topic}-running"
    for name in (paused, running):
        kafka.create_topic(name)
        kafka.write(name, ["before"])
    broker = lab.broker()
    mirror = lab.mirror(kafka, broker, f"{topic}-.*")
    mirror.wait_until_identical(paused, running)

    mirror.run("--pause", "--topics", paused)
    mirror.wait_for_state("PAUSED", paused)
    broker.kill()
    broker.start()
    for name in (paused, running):
        kafka.write(name, ["during"])
    mirror.wait_until_identical(running)
    mirror.wait_for_state("PAUSED", paused)
    assert values(broker.read(paused)) == ["before"]

    mirror.run("--resume", "--topics", paused)
    mirror.wait_until_identical(paused)


def test_alter_moves_a_running_mirror_to_another_address(
    lab: Lab, kafka: Kafka, topic: str
) -> None:
    kafka.create_topic(topic)
    kafka.write(topic, ["before"])
    link = lab.link(kafka)
    mirror = lab.mirror(kafka, lab.broker(), topic, through=link)
    mirror.wait_until_identical(topic)
    link.close()
    kafka.write(topic, ["after"])
    wait_for(lambda: mirror.status(topic)["errorMessage"], "the outage to show")
    assert mirror.status(topic)["state"] == "MIRRORING"

    mirror.run("--alter", "--mirror-config", mirror.config_file())

    mirror.wait_until_identical(topic)
    listed = output_of(cli(mirror.destination.address, "--list")).splitlines()[1].split()
    assert listed == [mirror.name, "1", kafka.metadata().cluster_id, kafka.address]


def test_delete_needs_a_stop_and_keeps_the_data(lab: Lab, kafka: Kafka, topic: str) -> None:
    kafka.create_topic(topic)
    kafka.write(topic, numbered("record", 10))
    broker = lab.broker()
    mirror = lab.mirror(kafka, broker, topic)
    mirror.wait_until_identical(topic)

    check_refused(mirror.command("--delete"), topic)
    mirror.stop()
    mirror.stop()
    mirror.run("--delete")
    broker.stop()
    broker.start()

    assert mirror.name not in output_of(cli(broker.address, "--list"))
    broker.write(topic, ["local"])
    assert values(broker.read(topic)) == [*numbered("record", 10), "local"]


def test_the_demo_runs_its_drill() -> None:
    assert "failback" in output_of([PROGRAMS / "kmirror-demo"]).lower()


def test_the_demo_only_reads_from_a_given_source(lab: Lab, topic: str) -> None:
    source = lab.kafka()
    source.create_topic(topic, 2)
    source.write(topic, numbered("x" * 1000, 1000))
    link = lab.link(source)

    output = output_of([PROGRAMS / "kmirror-demo", "--source", link.address])

    assert topic in output
    assert link.bytes_received > 1_000_000
    assert link.requests.keys() <= set(Api) - {Api.PRODUCE, Api.OFFSET_COMMIT, Api.ALTER_CONFIGS}


def test_the_demo_lets_nobody_else_create_a_mirror(lab: Lab, topic: str) -> None:
    source = lab.kafka()
    source.create_topic(topic)
    source.write(topic, numbered("x" * 1000, 1000))
    settings = {"bootstrap.servers": source.address}
    slow = settings | {"mirror.replication.throttled.rate": "1"}
    own = write_properties(lab.folder / "own.properties", slow)
    other = write_properties(lab.folder / "other.properties", settings)
    command: Command = [
        PROGRAMS / "kmirror-demo",
        "--source",
        source.address,
        "--mirror-config",
        own,
    ]
    with subprocess.Popen(tied_to_us(command), stdout=subprocess.PIPE, text=True) as demo:
        try:
            address = next(line.split()[3] for line in demo.stdout or [] if "--start" in line)
            tool: Command = [PROGRAMS / "kafka-cluster-mirrors", "--bootstrap-server", address]
            result = run([*tool, "--create", "--mirror", "other", "--mirror-config", other])
        finally:
            demo.terminate()
    assert "the demo has its own settings" in result.stderr


def test_the_demo_names_a_source_that_it_cannot_reach(dead_address: str) -> None:
    result = run([PROGRAMS / "kmirror-demo", "--source", dead_address])
    assert result.returncode == 1
    assert dead_address in result.stderr
