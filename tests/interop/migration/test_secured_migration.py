"""From a secured Kafka 3.9 to the plug-in by the runbook, with the operator's own files."""

import re

import pytest

from harness.clients import CONSUMER_DEFAULTS, JavaClient, Settings
from harness.credentials import SCRAM, SCRAM_MODULE, STORE_PASSWORD, Authority, scram_login
from harness.java import NEWEST, JavaError
from harness.kafka import AUTHORIZER, Kafka, write_properties
from harness.lab import Lab
from harness.manual import MIGRATION, Reader
from harness.quotas import CONSUME, DEFAULT, PRODUCE, Quota, quotas_of, set_quotas, wait_for_quotas
from harness.reads import ABORTED, Partition, Survey, wait_for_markers
from harness.rights import Operation, Resource, acls_of, allow, grant
from harness.traffic import GROUP, Application, Traffic
from harness.waiting import TIMEOUT_SECONDS, eventually

TOPIC = "orders"
PARTITIONS = [Partition(TOPIC, 0), Partition(TOPIC, 1)]
ADMIN, WRITER, READER = "admin", "writer", "reader"
ACLS = {
    allow(WRITER, Operation.WRITE, Resource.TOPIC, TOPIC),
    allow(WRITER, Operation.WRITE, Resource.TRANSACTIONAL_ID, "shop-", prefixed=True),
    allow(READER, Operation.READ, Resource.TOPIC, TOPIC),
    allow(READER, Operation.READ, Resource.GROUP, GROUP),
}
QUOTAS = {
    Quota(PRODUCE, user=WRITER): 10_000_000,
    Quota(CONSUME, user=READER, client_id="billing"): 20_000_000,
    Quota(CONSUME, user=DEFAULT): 30_000_000,
}


class Site:
    """One broker. The tool, the mirror and the applications use only its SECURE listener."""

    def __init__(self, lab: Lab, name: str, version: str, more: Settings, plugin: bool) -> None:
        self._lab = lab
        self._name = name
        self.credentials = lab.folder / f"{name}-credentials"
        self.credentials.mkdir()
        authority = Authority(self.credentials, "authority")
        self._truststore = authority.java_truststore("JKS")
        settings = {
            **AUTHORIZER,
            "super.users": f"User:ANONYMOUS;User:{ADMIN}",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": str(authority.issue("kafka")),
            "listener.name.secure.sasl.enabled.mechanisms": SCRAM,
            f"listener.name.secure.{SCRAM.lower()}.sasl.jaas.config": f"{SCRAM_MODULE};",
            **more,
        }
        self.kafka: Kafka = lab.kafka(
            version, name=name, settings=settings, listeners={"SECURE": "SASL_SSL"}, plugin=plugin
        )
        self.address = self.kafka.nodes[1].addresses["SECURE"]
        self.create_user(ADMIN)

    def client_properties(self, user: str) -> dict[str, str]:
        return {
            "security.protocol": "SASL_SSL",
            "ssl.truststore.type": "JKS",
            "ssl.truststore.location": str(self._truststore),
            "ssl.truststore.password": STORE_PASSWORD,
            **scram_login(user, self._password(user)),
        }

    def login(self, user: str) -> dict[str, str]:
        return {"bootstrap.servers": self.address, **self.client_properties(user)}

    def create_user(self, user: str) -> None:
        def log_in() -> None:
            with JavaClient(self.kafka.driver, "admin", self.login(user)) as client:
                try:
                    client.call("cluster_id")
                except JavaError as error:
                    raise AssertionError(f"{user} cannot log in") from error

        self.kafka.set_password(user, self._password(user))
        eventually(log_in)

    def start_traffic(self, offset_reset: str) -> Traffic:
        def start(kind: str, settings: Settings, name: str) -> Application:
            work = {"topic": TOPIC, "partitions": len(PARTITIONS), "prefix": f"{self._name}-{name}"}
            return self._lab.enter_context(Application(self.kafka, kind, settings, **work))

        writer = {**self.login(WRITER), "max.block.ms": str(TIMEOUT_SECONDS * 1000)}
        # The switchover waits for a transaction that its ACL has cut short.
        transactions = {"transactional.id": "shop-1", "transaction.timeout.ms": "20000"}
        group = {"group.id": GROUP, "client.id": "billing", "auto.offset.reset": offset_reset}
        traffic = Traffic(
            start("writer", writer, "idempotent"),
            start("writer", writer | transactions, "transactional"),
            start("reader", CONSUMER_DEFAULTS | self.login(READER) | group, "reader"),
        )
        traffic.wait_for_progress()
        return traffic

    def _password(self, user: str) -> str:
        return f"{user}-of-{self._name}-secret"


def assert_nothing_is_lost_or_skipped(kafka: Kafka, before: Traffic, after: Traffic) -> None:
    """It ends the traffic on the new cluster."""
    after.idempotent.finish()
    after.transactional.finish()
    survey = Survey(kafka, PARTITIONS)
    wait_for_markers(survey)
    reading = survey.read()

    def check_all_is_consumed() -> None:
        offsets = survey.committed(GROUP)
        assert all(offsets[p] > records[-1].offset for p, records in reading.items()), offsets

    eventually(check_all_is_consumed)
    after.finish()
    held = {record for records in reading.values() for record in records}
    assert {*before.acknowledged, *after.acknowledged} - held == set()
    assert [record for record in held if (record.value or "").startswith(ABORTED)] == []
    assert {*before.reader.records, *after.reader.records} == held


def assert_acls_are_enforced(site: Site) -> None:
    assert acls_of(site.kafka) == ACLS
    as_reader = {**site.login(READER), "enable.idempotence": "false"}
    with pytest.raises(JavaError, match="TopicAuthorization"):
        site.kafka.write(TOPIC, ["refused"], settings=as_reader)
    with site.kafka.consumer(site.login(WRITER)) as consumer:
        consumer.assign(TOPIC)
        with pytest.raises(JavaError, match="TopicAuthorization"):
            consumer.read(1)


@pytest.mark.long
def test_a_secured_cluster_migrates_in_four_commands(lab: Lab) -> None:
    old = Site(lab, "old", "3.9.1", {}, plugin=False)
    for user in WRITER, READER:
        old.create_user(user)
    grant(old.kafka, *ACLS)
    set_quotas(old.kafka, QUOTAS)
    old.kafka.create_topic(TOPIC, len(PARTITIONS))
    before = old.start_traffic("earliest")
    write_properties(lab.folder / "old.properties", old.client_properties(ADMIN))
    # No periodic sync falls within the test, so the start and the switchover must do it all.
    settings = {
        "mirror.credential.dirs": str(old.credentials),
        "mirror.metadata.refresh.interval.ms": "600000",
    }
    new = Site(lab, "new", NEWEST, settings, plugin=True)
    write_properties(lab.folder / "new.properties", new.client_properties(ADMIN))
    assert sum(len(re.findall("^on_new --", block.text, re.M)) for block in MIGRATION) == 4

    addresses = {"OLD:9092": old.address, "NEW:9092": new.address}
    with Reader(MIGRATION, lab.folder, addresses) as runbook:
        runbook.run("Migration")
        report = runbook.run("Migration")
        assert set(re.findall(r"^  (\w+): ", report, re.MULTILINE)) == {"users"}, report
        missing = re.findall(rf"user '(\w+)' has no {SCRAM} password here", report)
        assert sorted(missing) == [READER, WRITER]
        assert quotas_of(new.kafka) == {}
        for user in missing:
            new.create_user(user)

        runbook.run("Migration")
        wait_for_quotas(new.kafka, QUOTAS)
        before.wait_for_progress()
        raised = {Quota(PRODUCE, user=WRITER): 15_000_000}
        set_quotas(old.kafka, raised)
        stood = Survey(old.kafka, PARTITIONS).committed(GROUP)
        runbook.run("Migration")

    assert quotas_of(new.kafka) == QUOTAS | raised
    with pytest.raises(JavaError, match="TopicAuthorization"):
        before.wait_for_progress(before.idempotent)
    before.abandon()
    after = new.start_traffic("none")
    assert_nothing_is_lost_or_skipped(new.kafka, before, after)
    assert all(r.offset >= stood[PARTITIONS[r.partition]] > 0 for r in after.reader.records)
    assert_acls_are_enforced(new)
