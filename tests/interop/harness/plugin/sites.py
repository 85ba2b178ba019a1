"""Clusters with the plug-in at its default intervals, which users log in to."""

from harness.clients import Settings
from harness.credentials import plain_login, plain_users
from harness.java import JavaError
from harness.kafka import AUTHORIZER, Kafka
from harness.lab import Lab

_USERS = ("alice", "bob", "carol")
_COMMON = {
    **AUTHORIZER,
    "listener.name.login.plain.sasl.jaas.config": plain_users({u: u for u in _USERS}, own="alice"),
    "mirror.metadata.refresh.interval.ms": "60000",  # The harness would shorten it.
    "sasl.enabled.mechanisms": "PLAIN",
}


def start_closed_and_open(lab: Lab) -> tuple[Kafka, Kafka]:
    """Two brokers each. The brokers, the mirrors and the tests are ANONYMOUS.

    On the first, that is a super user, and broker 1 is every coordinator. The second has no super
    users, allows what has no ACL, and gives a topic two replicas by default.
    """
    open_to_all = {"allow.everyone.if.no.acl.found": "true", "super.users": ""}
    a = _cluster(lab, "closed", {"message.max.bytes": "2000000"})
    b = _cluster(lab, "open", {**open_to_all, "default.replication.factor": "2"})
    for node in b.nodes.values():
        node.server.start()
    a.start()
    b.start()
    for topic in ("__consumer_offsets", "__transaction_state"):
        a.create_topic(topic, assignment=[[1]], configs={"cleanup.policy": "compact"})
    return a, b


def login(kafka: Kafka, user: str) -> Settings:
    address = ",".join(node.addresses["LOGIN"] for node in kafka.nodes.values())
    connection = {"bootstrap.servers": address, "security.protocol": "SASL_PLAINTEXT"}
    return connection | plain_login(user, user)


def writers(kafka: Kafka, topic: str) -> set[str]:
    """The users whose producer gets a record in."""
    return {user for user in _USERS if _may_write(kafka, user, topic)}


def _may_write(kafka: Kafka, user: str, topic: str) -> bool:
    try:
        kafka.write(topic, [user], settings={**login(kafka, user), "enable.idempotence": "false"})
    except JavaError as error:
        if "TopicAuthorizationException" not in str(error):
            raise
        return False
    return True


def _cluster(lab: Lab, name: str, settings: Settings) -> Kafka:
    settings, listeners = {**_COMMON, **settings}, {"LOGIN": "SASL_PLAINTEXT"}
    return lab.kafka(
        name=name, size=2, settings=settings, listeners=listeners, plugin=True, start=False
    )
