"""A mirror that may not read its source's transactions says so, until it is given the rights."""

from harness.credentials import plain_login, plain_users
from harness.kafka import AUTHORIZER
from harness.lab import Lab
from harness.mirror import Mirror
from harness.process import run
from harness.rights import Operation, Resource, allow, grant
from harness.transactions.failover import transactions_step, wait_until_following
from harness.waiting import eventually

USER = "mirror"
INTERNAL = ("__transaction_state", "__consumer_offsets")
SETTINGS = {
    **AUTHORIZER,
    "sasl.enabled.mechanisms": "PLAIN",
    "listener.name.login.plain.sasl.jaas.config": plain_users({USER: "secret"}, own=USER),
}


def said_by(mirror: Mirror, *arguments: str) -> str:
    result = run(mirror.command(*arguments))
    assert result.returncode == 0, result.stderr
    print(result.stdout + result.stderr)
    return result.stdout + result.stderr


def assert_asks_for(text: str, *topics: str) -> None:
    assert any(all(w in line for w in (*topics, "Read")) for line in text.splitlines()), text


def test_names_the_internal_topics_until_it_may_read_them(lab: Lab) -> None:
    source = lab.kafka(settings=SETTINGS, listeners={"LOGIN": "SASL_PLAINTEXT"})
    for topic in ("orders", "later"):
        source.create_topic(topic)
        grant(source, allow(USER, Operation.ALL, Resource.TOPIC, topic))
    with source.producer({"transactional.id": "shop"}) as producer:
        producer.begin()
        producer.send("orders", ["order"])
        producer.send_offset("shop", "orders", 0)
        producer.commit()
    mirror = Mirror("a-to-b", source, lab.broker())
    address = source.nodes[1].addresses["LOGIN"]
    connection = {"bootstrap.servers": address, "security.protocol": "SASL_PLAINTEXT"}
    mirror.create({**connection, **plain_login(USER, "secret"), "acls.include": ""})

    assert_asks_for(said_by(mirror, "--start", "--topics", "orders"), *INTERNAL)
    eventually(lambda: assert_asks_for(said_by(mirror, "--describe"), *INTERNAL))
    mirror.wait_until_identical("orders")

    # Now it sees both topics, and the source refuses only its fetches.
    grant(source, *(allow(USER, Operation.DESCRIBE, Resource.TOPIC, topic) for topic in INTERNAL))
    grant(source, allow(USER, Operation.READ, Resource.TOPIC, "__transaction_state"))
    assert_asks_for(said_by(mirror, "--start", "--topics", "orders"), "__consumer_offsets")
    eventually(lambda: assert_asks_for(said_by(mirror, "--describe"), "__consumer_offsets"))
    assert transactions_step(mirror)["errorMessage"]

    grant(source, allow(USER, Operation.READ, Resource.TOPIC, "__consumer_offsets"))
    wait_until_following(mirror)
    for text in (said_by(mirror, "--describe"), said_by(mirror, "--start", "--topics", "later")):
        assert not any(topic in text for topic in INTERNAL)
    source.kill()
    assert "Every transaction is whole." in said_by(mirror, "--stop")
