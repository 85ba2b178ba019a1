"""The tool against real Kafka: brokers that die under it, Kafka's files, and what it claims."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pytest

from harness.clients import numbered
from harness.credentials import plain_login, plain_users
from harness.kafka import Kafka
from harness.lab import Lab
from harness.mirror import Mirror, cli
from harness.plugin.hosts import Host
from harness.plugin.pair import Pair
from harness.process import run
from harness.proxies.link import Link
from harness.waiting import wait_for
from harness.wire import Api

CREATE, START, STOP, PAUSE, RESUME, RECOVER, DELETE = range(98, 105)
DESCRIBE, ALTER, DRAIN = 106, 1000, 1003
PLAN, COMPARE, READ_TAIL, PURGE = 1010, 1012, 1014, 1015


class Operator:
    """Runs the tool through a proxy, which hangs up in place of one answer."""

    def __init__(self, lab: Lab, host: Host, source: Kafka, listener: str) -> None:
        self._link = Link([node.addresses[listener] for node in host.kafka.nodes.values()])
        lab.callback(self._link.close)
        login = {"bootstrap.servers": self._link.address}
        if listener == "INTERNAL":
            login["security.protocol"] = "SASL_PLAINTEXT"
            login |= plain_login("admin", host.passwords["admin"])
        self.mirror = Mirror("outlives", source, host.kafka, login)

    def survive(
        self, number: int, *arguments: str | Path, then: Callable[[], None] = lambda: None
    ) -> str:
        """The output of an action whose first request of that number takes effect unanswered."""
        carrier = re.compile(rb"\xff\x09[\x80-\xff]*[\x00-\x7f]" + re.escape(number.to_bytes(2)))
        lost: list[bytes] = []

        def lose(reply: bytes) -> bytes:
            if lost or not carrier.search(reply):
                return reply
            lost.append(reply)
            then()
            raise ConnectionResetError

        self._link.edits[Api.DESCRIBE_CLUSTER] = lose
        result = run(self.mirror.tool(*arguments, "--mirror", self.mirror.name))
        assert lost
        assert result.returncode == 0, result.stderr
        assert "SASL" not in result.stderr
        return result.stdout


@pytest.mark.parametrize(
    "listener",
    [pytest.param("PLAINTEXT", marks=pytest.mark.long), "INTERNAL"],
    ids=["plaintext", "sasl"],
)
def test_each_action_outlives_its_broker(
    dedicated: Host, kafka: Kafka, lab: Lab, topic: str, listener: str
) -> None:
    copy = dedicated.kafka
    kafka.create_topic(topic)
    kafka.write(topic, numbered("record", 10))
    operator = Operator(lab, dedicated, kafka, listener)
    survive, mirror = operator.survive, replace(operator.mirror, login=None)
    config, topics = mirror.config_file({"acls.include": ""}), ("--topics", topic)

    assert "Created" in survive(CREATE, "--create", "--mirror-config", config)
    assert "Deleted" in survive(DELETE, "--delete")
    mirror.run("--create", "--mirror-config", config)
    assert "Altered" in survive(ALTER, "--alter", "--mirror-config", config)
    assert "copy 10." in survive(PLAN, "--start", "--dry-run", *topics)
    assert "Started 1 topic" in survive(START, "--start", *topics)
    mirror.wait_until_identical(topic)
    assert "MIRRORING" in survive(DESCRIBE, "--describe")
    assert "1 of 1 partition" in survive(COMPARE, "--verify")
    assert "Paused 1 topic" in survive(PAUSE, "--pause")
    assert "Resumed 1 topic" in survive(RESUME, "--resume")
    assert "1 topic" in survive(RECOVER, "--recover")
    assert "Drained and stopped 1 topic" in survive(DRAIN, "--stop", "--drain")

    copy.write(topic, ["stranded"])
    assert "truncated offsets 10-11" in survive(START, "--start", *topics)
    assert mirror.run("--start", *topics) == f"Mirroring already: {topic}.\n"
    assert json.loads(survive(READ_TAIL, "--salvage", "--export", "-"))["value"] == "stranded"
    assert "Purged 1 backup" in survive(PURGE, "--salvage", "--purge", *topics)

    # The tool begins with the first address.
    assert "Stopped 1 topic" in survive(STOP, "--stop", then=lambda: copy.kill(1))
    copy.write(topic, ["after the failover"])


def test_a_password_means_what_it_does_to_kafkas_tools(lab: Lab) -> None:
    # The broker's own file is written as UTF-8.
    users = plain_users({"raw": "pässwörd€", "escaped": r"p\u00e4ss"}, own="raw")
    settings = {
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.login.plain.sasl.jaas.config": users,
    }
    kafka = lab.kafka(settings=settings, listeners={"LOGIN": "SASL_PLAINTEXT"})
    address, broker, file = kafka.nodes[1].addresses["LOGIN"], lab.broker(), lab.folder / "client"
    cases = [
        ("raw", "pässwörd€", "utf-8", True),
        ("escaped", "päss", "iso-8859-1", True),
        ("escaped", r"p\u00e4ss", "ascii", True),
        ("escaped", "päss", "utf-8", False),
    ]
    for number, (user, password, encoding, works) in enumerate(cases):
        login = {"bootstrap.servers": address, "security.protocol": "SASL_PLAINTEXT"}
        login |= plain_login(user, password)
        file.write_text("".join(f"{key}={value}\n" for key, value in login.items()), encoding)
        arguments = ["--bootstrap-server", address, "--command-config", str(file), "--list"]
        java = lab.driver.call(
            "tool", main="org.apache.kafka.tools.TopicCommand", arguments=arguments
        )
        assert (java["status"] == 0) == works, java
        # Only who has logged in learns that this Kafka lacks the plug-in.
        ours = run(cli(address, *arguments[2:])).stderr
        assert ("no cluster mirroring" if works else "authentication failed") in ours
        create = ("--create", "--mirror", f"m{number}", "--mirror-config", file)
        assert (run(cli(broker.address, *create)).returncode == 0) == works

    assert "requires SASL" in run(cli(address, "--list")).stderr


def test_a_topic_that_kafka_will_not_create_is_counted_nowhere(pair: Pair) -> None:
    good, refused = pair.topic, f"{pair.topic}.x"
    for topic in (good, refused):
        pair.a.create_topic(topic)
    pair.b.create_topic(refused.replace(".", "_"))  # Kafka takes the two names for one.
    mirror = pair.create_mirror(pair.a, pair.b)

    started = run(mirror.command("--start", "--topics", f"{good},{refused}"))
    assert (started.returncode, refused in started.stderr) == (1, True)
    assert started.stdout.endswith(f"Started 1 topic of mirror {mirror.name}: {good}.\n")
    assert mirror.run("--list").splitlines()[1].split()[1] == "1"
    assert "P1" not in mirror.run("--describe")

    stopped = run(mirror.command("--stop", "--json"))
    report = json.loads(stopped.stdout)
    assert (stopped.returncode, report["writable"]) == (1, False)
    assert [row["topic"] for row in report["topics"] if row["error"] == "NONE"] == [good]
    pair.b.write(good, ["the other topic has failed over"])


def test_a_stop_names_a_group_that_it_could_not_store(pair: Pair) -> None:
    topic = group = pair.topic
    pair.a.create_topic(topic)
    pair.a.write(topic, numbered("record", 10))
    mirror = pair.mirror()
    with pair.b.consumer({"group.id": group}) as member:
        member.subscribe(topic)
        member.read(10)
        member.commit()
        pair.a.commit_offsets(topic, {group: 4, f"{group}-idle": 5})
        mirror.wait_for_groups(topic, [f"{group}-idle"])
        wait_for(lambda: mirror.status(topic)["groupCount"] == 2, "both groups to be counted")
        assert re.search(r"the offsets of 2 groups are \d\w+ old", mirror.run("--describe"))
        stopped = run(mirror.command("--stop"))
    (row,) = json.loads(mirror.run("--stop", "--json"))["partitions"]
    assert (row["groupCount"], row["offsetsAgeMs"] >= 0) == (2, True)
    assert f"group {group} is at offset 10, AHEAD of 4 on the source" in stopped.stdout
    assert f"may skip records: {group}\n" in stopped.stderr


def test_max_lag_is_not_zero_while_the_source_is_dead(lab: Lab, kafka: Kafka, topic: str) -> None:
    copy, link = lab.kafka(name="copy", plugin=True), lab.link(kafka)
    kafka.create_topic(topic)
    lab.mirror(kafka, copy, topic, {"acls.include": ""}, through=link)
    with copy.beans(1) as beans:

        def max_lag() -> list[float]:
            found = beans.call("read", like="kafka.server.mirror:name=MaxLag,*")
            return [attributes["Value"] for attributes in found.values()]

        wait_for(lambda: max_lag() == [0], "a lag of 0")
        link.close()
        wait_for(lambda: max_lag() == [], "the lag to be unknown")
