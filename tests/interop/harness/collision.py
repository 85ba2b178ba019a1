"""Producers of a destination whose ids the source has used too."""

from harness import wire
from harness.clients import Producer, numbered, values
from harness.kafka import Kafka
from harness.lab import Lab
from harness.log_files import Batch
from harness.waiting import eventually

# A transactional producer of the destination is far below this epoch.
_FENCING_EPOCH = 100


class CollidingProducers:
    """Pairs of real producers, one idempotent and one transactional, each pair for one `check`.

    Their ids are planted in partition 0 of the source's topic. A destination that remembered
    those batches would drop the first's records as duplicates, and fence the second.
    """

    def __init__(self, lab: Lab, source: Kafka, destination: Kafka, topic: str, pairs: int) -> None:
        self._destination = destination
        self._topic = topic
        self._scratch = f"scratch-{topic}"
        self._pairs: list[tuple[Producer, Producer, list[int]]] = []
        self._written: list[str] = []
        destination.create_topic(self._scratch, replicas=len(destination.nodes))
        leader = source.leader_address(topic)
        for name in numbered(topic, pairs):
            idempotent = lab.enter_context(destination.producer())
            transactional = lab.enter_context(destination.producer({"transactional.id": name}))
            ids = [self._id_of(idempotent)]
            transactional.begin()
            ids.append(self._id_of(transactional))
            transactional.commit()
            for id, epoch in zip(ids, (0, _FENCING_EPOCH), strict=True):
                wire.produce(leader, topic, 0, Batch.of(numbered("planted", 3), id, epoch))
            self._pairs.append((idempotent, transactional, ids))

    def check(self, occasion: str) -> None:
        """The next pair writes, and all that any pair has written is there, once and in order."""
        idempotent, transactional, ids = self._pairs.pop()
        plain, atomic = numbered(f"own {occasion}", 3), numbered(f"own atomic {occasion}", 3)
        offsets = idempotent.send(self._topic, plain)[:1]
        transactional.begin()
        offsets += transactional.send(self._topic, atomic)[:1]
        transactional.commit()
        self._written += plain + atomic

        batches = {batch.offset: batch for batch in self._destination.batches(self._topic)}
        assert [batches[offset].producer_id for offset in offsets] == ids
        assert batches[offsets[0]].producer_epoch == 0, "the producer was refused, and began anew"

        def all_there() -> None:
            read = values(self._destination.read(self._topic))
            assert [v for v in read if v and v.startswith("own ")] == self._written

        eventually(all_there)  # A commit returns before its marker is written.

    def _id_of(self, producer: Producer) -> int:
        [offset] = producer.send(self._scratch, ["who am I"])
        [batch] = [b for b in self._destination.batches(self._scratch) if b.offset == offset]
        return batch.producer_id
