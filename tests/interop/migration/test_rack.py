"""client.rack: the records come from the source's replica in that rack."""

from harness.clients import numbered
from harness.lab import Lab
from harness.waiting import eventually

LEADER, FOLLOWER = 1, 2
RECORDS = numbered("x" * 10_000, 100)
BYTES = sum(map(len, RECORDS))


def test_the_follower_in_the_rack_serves_until_it_dies(lab: Lab, topic: str) -> None:
    source = lab.kafka(size=2, settings={"broker.session.timeout.ms": "4000"}, start=False)
    for id, rack in {LEADER: "far", FOLLOWER: "near"}.items():
        with source.nodes[id].properties.open("a") as file:
            file.write(f"broker.rack={rack}\n")
    source.start()
    source.create_topic(topic, assignment=[[LEADER, FOLLOWER]])
    link = lab.link(source)
    mirror = lab.mirror(source, lab.broker(), topic, {"client.rack": "near"}, through=link)

    def copy_more() -> dict[int, int]:
        """The bytes that each broker has sent meanwhile."""
        before = link.bytes_from.copy()
        source.write(topic, RECORDS)
        mirror.wait_until_identical(topic)
        sent = link.bytes_from.copy() - before
        return {id: sent[node.address] for id, node in source.nodes.items()}

    def check_follower_serves() -> None:
        sent = copy_more()
        assert sent[FOLLOWER] > BYTES, sent
        # The leader is still asked where its log ends, and may answer with a batch.
        assert sent[LEADER] < BYTES / 4, sent

    # On a busy machine the follower may fall behind, and is then passed over for a minute.
    eventually(check_follower_serves)
    assert source.partition(topic).leader == LEADER

    source.kill(FOLLOWER)

    assert copy_more()[LEADER] > BYTES
