"""Who may do what to a mirror in Kafka with the plug-in, and where its credentials go."""

import base64
import json
from dataclasses import replace
from pathlib import Path

from harness import wire
from harness.clients import numbered
from harness.kafka import Kafka
from harness.lab import Lab
from harness.mirror import Mirror
from harness.plugin.hosts import Host
from harness.process import output_of, run

# The BROKER config resources that hold the catalog and the partitions' records.
STATE_RESOURCES = [str(-127900 - number) for number in [*range(65), 300, 363]]

Arguments = list[str | Path]


def allow(kafka: Kafka, user: str, operations: list[str], *resource: str) -> None:
    flags = [word for operation in operations for word in ("--operation", operation)]
    kafka.tool("kafka-acls", "--add", "--allow-principal", f"User:{user}", *flags, *resource)


class Actions:
    """Every action of the tool, on a mirror that is running and has a preserved tail."""

    def __init__(self, lab: Lab, source: Kafka, host: Host, topic: str) -> None:
        self._host = host
        self._topic = topic
        source.create_topic(topic)
        source.write(topic, numbered("record", 10))
        self.mirror = lab.mirror(source, host.kafka, topic)
        self.mirror.wait_until_identical(topic)
        self.mirror.stop()
        host.kafka.write(topic, ["private"])
        self.mirror.start(topic)
        self.mirror.wait_until_identical(topic)

        named: Arguments = ["--mirror", self.mirror.name]
        topics: Arguments = ["--topics", topic]
        config: Arguments = ["--mirror-config", self.mirror.config_file({"fetch.min.bytes": "2"})]
        # In an order in which each can succeed.
        self.on_the_mirror: list[Arguments] = [
            ["--create", "--mirror", "another", *config],
            ["--alter", *named, *config],
            ["--delete", "--mirror", "another"],
            ["--describe", *named],
        ]
        self.on_its_topic: list[Arguments] = [
            ["--verify", *named],
            ["--pause", *named],
            ["--resume", *named],
            ["--recover", *named],
            ["--stop", "--drain", "--quiet-period", "1s", *named],
            ["--start", "--dry-run", *named, *topics],
            ["--start", *named, *topics],
            ["--stop", *named],
        ]
        self.on_its_tail: list[Arguments] = [
            ["--salvage", *topics, "--export", "-"],
            ["--salvage", *topics, "--purge"],
        ]

    def state(self) -> object:
        listings = (output_of(self.mirror.tool(what, "--json")) for what in ("--list", "--salvage"))
        mirrors, tails = map(json.loads, listings)
        settings = [(mirror["mirror"], mirror["config"]) for mirror in mirrors]
        return settings, tails, [row["state"] for row in self.mirror.describe()]

    def check_refused(self, user: str, actions: list[Arguments]) -> None:
        before = self.state()
        answers = {" ".join(map(str, a)): run(self._as(user).tool(*a)) for a in actions}
        not_refused = {
            action: (answer.returncode, answer.stdout, answer.stderr)
            for action, answer in answers.items()
            if answer.returncode != 1 or "not authorized" not in answer.stderr.lower()
        }
        assert not_refused == {}
        assert self.state() == before

    def check_hidden(self, user: str, actions: list[Arguments]) -> None:
        """For actions on whatever the user may see, which is nothing."""
        before = self.state()
        for action in actions:
            assert self._topic not in run(self._as(user).tool(*action, "--json")).stdout, action
        assert self.state() == before

    def run_all(self, user: str, actions: list[Arguments]) -> str:
        return "".join(output_of(self._as(user).tool(*action)) for action in actions)

    def _as(self, user: str) -> Mirror:
        return replace(self.mirror, login=self._host.login(user))


def wait_until_acls_arrive(kafka: Kafka, barrier: str) -> None:
    """A broker applies metadata in order, so it has every ACL that is older than a topic."""
    kafka.create_topic(barrier, replicas=3)


def test_each_action_needs_its_right(combined: Host, kafka: Kafka, lab: Lab, topic: str) -> None:
    destination = combined.kafka
    actions = Actions(lab, kafka, combined, topic)
    allow(destination, "operator", ["Alter", "Describe"], "--cluster")
    allow(destination, "operator", ["Describe"], "--topic", topic)
    allow(destination, "observer", ["Describe"], "--cluster")
    allow(destination, "observer", ["All"], "--topic", topic)
    wait_until_acls_arrive(destination, "first")

    actions.check_refused("guest", actions.on_the_mirror + actions.on_its_topic)
    overviews: list[Arguments] = [["--list"], ["--describe"], ["--salvage"]]
    actions.check_hidden("guest", overviews + actions.on_its_tail)
    as_guest = replace(actions.mirror, login=combined.login("guest"))
    assert "not authorized" in as_guest.refusal("--list")
    # Alter on the cluster is enough to steer a mirrored topic, but not to read it.
    verify = [action for action in actions.on_its_topic if action[0] == "--verify"]
    actions.check_refused("operator", actions.on_its_tail + verify)
    every = actions.on_the_mirror + actions.on_its_topic
    reads = [action for action in every if action[0] in ("--describe", "--verify")]
    actions.check_refused("observer", [action for action in every if action not in reads])
    actions.run_all("observer", [["--list"], *reads])

    # The same commands succeed with the rights, so it was for their lack that they failed.
    allow(destination, "operator", ["Read", "Delete"], "--topic", topic)
    wait_until_acls_arrive(destination, "second")
    for overview in overviews:
        assert topic in actions.run_all("operator", [[*overview, "--json"]])
    assert "private" in actions.run_all("operator", actions.on_its_tail)
    actions.run_all("operator", actions.on_the_mirror + actions.on_its_topic)


def spellings(secret: str) -> set[bytes]:
    """As it is, in hex, and in base64 at each of the three alignments."""
    raw = secret.encode()
    encodings = (base64.b64encode, base64.urlsafe_b64encode)
    shifted = {encode(raw[shift:])[:-4] for shift in range(3) for encode in encodings}
    return {raw, raw.hex().encode(), *shifted}


def test_credentials_cannot_be_read_back(
    dedicated: Host, combined: Host, lab: Lab, topic: str
) -> None:
    source, destination = combined.kafka, dedicated.kafka
    source.create_topic(topic, 3, replicas=3)
    for partition in range(3):
        source.write(topic, ["record"], partition)
    mirror = Mirror("secured", source, destination)
    settings = combined.login("admin")
    authority = Path(settings.pop("ssl.truststore.location")).read_text()
    mirror.create({**settings, "ssl.truststore.certificates": authority.replace("\n", " ")})
    mirror.start(topic)
    mirror.wait_until_identical(topic)
    # Every broker has logged in to the source, so each knows the password.
    assert {destination.partition(topic, p).leader for p in range(3)} == {1, 2, 3}

    shown = [mirror.run(action, "--json") for action in ("--list", "--describe")]
    for entity in ("brokers", "topics"):
        shown.append(destination.tool("kafka-configs", "--describe", "--entity-type", entity))
    superuser = ("admin", dedicated.passwords["admin"])
    for node in destination.nodes[1].addresses["INTERNAL"], destination.controller_address(101):
        for resource in STATE_RESOURCES:
            assert wire.describe_broker_configs(node, superuser, resource)[1] == {}
            assert wire.clear_broker_configs(node, superuser, resource) != 0
    # Whatever an API could serve, the metadata log included, is in the nodes' files or logs.
    files = [f for node in destination.all_nodes.values() for f in node.data.rglob("*.*")]
    stored = b"".join(read_if_there(file) for file in files)
    assert all(name.encode() in stored for name in (mirror.name, STATE_RESOURCES[0]))
    everything = stored + "".join([*shown, destination.output()]).encode()
    assert not [text for text in spellings(combined.passwords["admin"]) if text in everything]

    source.write(topic, ["the state is intact"])
    mirror.wait_until_identical(topic)


def read_if_there(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except (FileNotFoundError, IsADirectoryError):
        return b""
