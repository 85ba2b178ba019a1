"""Clusters of three brokers with the plug-in, which are dear enough for tests to share them."""

import json
import re

from harness.clients import Settings
from harness.credentials import Authority, plain_login, plain_users
from harness.java import NEWEST
from harness.kafka import AUTHORIZER, REPLICATED, Kafka, Quorum
from harness.lab import Lab
from harness.mirror import cli
from harness.plugin.calls import Caller
from harness.process import output_of, run
from harness.waiting import eventually, wait_for

USERS = ("broker", "admin", "guest", "observer", "operator")


class Host:
    """Replication factor 3 and min ISR 2, with an authorizer.

    Nodes log in to each other. PLAINTEXT has every right, and so has admin on SECURE.
    """

    def __init__(self, lab: Lab, name: str, quorum: Quorum, version: str = NEWEST) -> None:
        self.passwords = {user: f"{user}-of-{name}-secret" for user in USERS}
        credentials = lab.folder / f"{name}-credentials"
        credentials.mkdir()
        self._authority = Authority(credentials, "authority")
        self.kafka = lab.kafka(
            version,
            name=name,
            size=3,
            settings=self._settings(),
            listeners={
                "SECURE": "SASL_SSL",
                "INTERNAL": "SASL_PLAINTEXT",
                "CONTROLLER": "SASL_PLAINTEXT",
            },
            quorum=quorum,
            plugin=True,
            start=False,
        )

    def login(self, user: str) -> dict[str, str]:
        """The settings of a client of SECURE, be it Java or ours."""
        return {
            "bootstrap.servers": ",".join(n.addresses["SECURE"] for n in self.kafka.nodes.values()),
            "security.protocol": "SASL_SSL",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": str(self._authority.certificate),
            **plain_login(user, self.passwords[user]),
        }

    def caller(self, user: str, id: int) -> Caller:
        """Calls a node where the other nodes do."""
        listeners = self.kafka.all_nodes[id].properties.read_text()
        found = re.search(r"(?:INTERNAL|CONTROLLER)://([\d.:]+)", listeners)
        assert found
        return Caller(found[1], user, self.passwords[user])

    def reset(self) -> Kafka:
        """Leaves every node running with the plug-in, and no mirror, topic or ACL."""
        kafka = self.kafka
        kafka.use_plugin(True)
        kafka.kill_outdated()
        kafka.start()
        for mirror in json.loads(output_of(cli(kafka.address, "--list", "--json"))):
            output_of(cli(kafka.address, "--stop", "--mirror", mirror["mirror"]))
            self._delete(mirror["mirror"])
        kafka.admin("delete_topics_and_acls")
        wait_for(self._is_empty, "the topics to be deleted")
        return kafka

    def _delete(self, mirror: str) -> None:
        """It is refused until the replicas of a broker that was down are in sync."""

        def delete() -> None:
            result = run(cli(self.kafka.address, "--delete", "--mirror", mirror))
            assert result.returncode == 0, result.stderr

        eventually(delete)

    def _is_empty(self) -> bool:
        folders = (f for node in self.kafka.nodes.values() for f in node.data.glob("[!_]*-*/"))
        return all(not folder.name[-1].isdigit() for folder in folders)

    def _settings(self) -> Settings:
        users = plain_users(self.passwords, own="broker")
        listeners = ("secure", "internal", "controller")
        return {
            **REPLICATED,
            **AUTHORIZER,
            "super.users": "User:ANONYMOUS;User:broker;User:admin",
            "inter.broker.listener.name": "INTERNAL",
            "sasl.enabled.mechanisms": "PLAIN",
            "sasl.mechanism.inter.broker.protocol": "PLAIN",
            "sasl.mechanism.controller.protocol": "PLAIN",
            **{f"listener.name.{name}.plain.sasl.jaas.config": users for name in listeners},
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": str(self._authority.issue("kafka")),
        }
