"""Nodes that the plug-in cannot run on, and nodes that run without it."""

import pytest

from harness.java import OLDEST
from harness.kafka import Kafka
from harness.lab import Lab
from harness.mirror import Mirror
from harness.plugin.hosts import Host
from harness.process import run
from harness.waiting import wait_for


def refusal(kafka: Kafka, *arguments: str) -> str:
    result = run([*kafka.nodes[1].server.command, *arguments])
    assert result.returncode == 1
    return result.stdout + result.stderr


def test_refuses_another_version(lab: Lab) -> None:
    message = refusal(lab.kafka(OLDEST, plugin=True, start=False))
    assert all(version in message for version in (OLDEST, "4.2", "4.3", "4.4"))
    assert "\tat " not in message


@pytest.mark.parametrize(
    ("role", "id"), [("broker", 3), pytest.param("controller", 101, marks=pytest.mark.long)]
)
def test_a_node_without_the_plugin_is_named(
    dedicated: Host, kafka: Kafka, topic: str, role: str, id: int
) -> None:
    destination = dedicated.kafka
    kafka.create_topic(topic)
    kafka.write(topic, ["record"])
    mirror = Mirror("early", kafka, destination)
    mirror.create()

    def restart(plugin: bool) -> None:
        destination.stop(id)
        destination.use_plugin(plugin, id)
        destination.start(id)

    def warns() -> bool:
        result = run(mirror.command("--describe"))
        lines = (result.stdout + result.stderr).splitlines()
        return any(f"{role} {id}" in line and "plug-in" in line for line in lines)

    assert not warns()
    restart(plugin=False)
    # No wait: from the moment that the node serves, a start would be unsafe.
    assert f"{role} {id}" in mirror.refusal("--start", "--topics", topic)
    assert topic not in destination.metadata().topics
    wait_for(warns, "the warning")

    restart(plugin=True)
    wait_for(lambda: not warns(), "the warning to end")
    mirror.start(topic)
    mirror.wait_until_identical(topic)
