"""The source client finds the offsets of every kind of group."""

from harness.clients import numbered
from harness.java import NEWEST, java_command
from harness.lab import Lab
from harness.process import PROGRAMS, output_of
from harness.waiting import wait_until_equal

SHARE_GROUPS = {
    "share.coordinator.state.topic.min.isr": "1",
    "share.coordinator.state.topic.num.partitions": "1",
    "share.coordinator.state.topic.replication.factor": "1",
}
SHARE_GROUP_COMMAND = "org.apache.kafka.tools.consumer.group.ShareGroupCommand"


def test_finds_the_offsets_of_each_kind_of_group(lab: Lab) -> None:
    kafka = lab.kafka(settings=SHARE_GROUPS)
    kafka.create_topic("t")
    kafka.write("t", numbered("record", 10))
    kafka.commit_offsets("t", {"only-commits": 2})
    for protocol, count in [("classic", 3), ("consumer", 4)]:
        settings = {"group.id": protocol, "group.protocol": protocol, "max.poll.records": "1"}
        consumer = lab.enter_context(kafka.consumer(settings))
        consumer.subscribe("t")
        consumer.read(count)
        consumer.commit()
    reset = ["--group", "queue", "--topic", "t", "--reset-offsets", "--to-latest", "--execute"]
    output_of(
        java_command(NEWEST, SHARE_GROUP_COMMAND, "--bootstrap-server", kafka.address, *reset)
    )

    wait_until_equal(
        lambda: output_of([PROGRAMS / "kmirror-group-probe", kafka.address]).splitlines(),
        [
            "classic consumer t-0 3",
            "consumer consumer t-0 4",
            "only-commits consumer t-0 2",
            "queue share t-0 10",
        ],
    )
