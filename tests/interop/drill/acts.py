"""What operators do, and what befalls them.

An act begins and ends with the load running on the primary and its mirror started. It yields a few
words after each step, and a fault may strike there. So it must allow for one broker being down.
"""

from collections.abc import Callable, Generator, Iterator, Sequence

from drill import judges, stops, tiers
from drill.load import Transaction
from drill.scene import Scene
from drill.stage import CLICKS, ORDERS, SESSIONS, Topic, heal, name_of
from harness.kafka import Kafka
from harness.reads import Survey
from harness.rights import acls_of

Steps = Iterator[str]

_LAST_BYTES_MAX = 100_000


def outage(scene: Scene) -> Steps:
    """The mirror is out of touch until the source's tombstones and markers have expired."""
    stage = scene.stage
    transaction = yield from _work(scene)
    paused = scene.maybe()
    if paused:
        heal(stage.copy)  # A pause waits for any repair, and a repair for every replica.
        stage.mirror.run("--pause")
    else:
        stage.link.hold_after(0)
    yield "pause" if paused else "cut off"
    yield from _end(scene, transaction)
    _serve(scene)
    yield from _clean(scene, stage.primary, probability=0.8)
    if paused:
        stage.mirror.run("--resume")
    else:
        stage.link.hold_after(None)
    yield "resume" if paused else "reconnect"


def rehearsal(scene: Scene) -> Steps:
    """The copy is opened and used for a while, and then becomes a copy again."""
    stage = scene.stage
    transaction = yield from _work(scene)
    stops.stop(scene, stops.smoke_test(scene))
    yield "stop"
    if scene.maybe(0.8):
        scene.load.burst(stage.copy, rehearsal=True)
        scene.administrator.revoke(stage.copy)
        scene.administrator.configure(stage.copy)
        yield f"write to {name_of(stage.copy)}"
    if scene.maybe(0.3):
        yield from _delete_records(scene, stage.copy, [ORDERS, CLICKS, SESSIONS])
    yield from _clean(scene, stage.copy)
    yield from _end(scene, transaction)
    _serve(scene)
    yield from _clean(scene, stage.primary, probability=0.3)
    stage.start_mirror()
    yield "start"


def cut_over(scene: Scene) -> Steps:
    """A planned change of the primary, which loses nothing."""
    stage = scene.stage
    transaction = yield from _work(scene)
    yield from _end(scene, transaction)
    scene.load.rest()
    heal(stage.copy)  # As for a pause.
    _serve(scene)
    stops.drain(scene)
    judges.require(judges.drained_copy_is_whole(scene))
    _swap_roles(scene)
    yield "drain"
    yield from _fail_back(scene)


def disaster(scene: Scene) -> Steps:
    """The primary is lost with records that were never copied, and returns as the copy."""
    stage, load = scene.stage, scene.load
    transaction = yield from _work(scene)
    tested = stops.smoke_test(scene)
    # Soon, so that a transaction may be copied in part.
    last_bytes = scene.chance.choice([0, scene.chance.randrange(_LAST_BYTES_MAX)])
    stage.link.hold_after(stage.link.bytes_received + last_bytes)
    yield "cut off"
    _serve(scene)
    stage.link.hold_after(0)
    if transaction:
        transaction.producer.close()
    else:
        yield from _clean(scene, stage.primary)
    load.rest()
    scene.history.note(stage.primary)
    if scene.maybe(0.3):
        heal(stage.primary)
        stage.primary.kill()
        yield f"kill {name_of(stage.primary)}"
    stops.stop(scene, tested)
    stage.link.hold_after(None)
    _swap_roles(scene)
    load.ledger.acknowledged = set(load.ledger.mirrored)
    yield "stop"
    yield from _fail_back(scene)


def tiered_disaster(scene: Scene) -> Steps:
    """The first round with a remote tier, which leaves none of its hardest cases to chance."""
    yield from tiers.strain_the_copy(scene)
    yield from disaster(scene)


ACTS: list[Callable[[Scene], Steps]] = [outage, rehearsal, rehearsal, cut_over, disaster, disaster]


def _serve(scene: Scene) -> None:
    """The primary takes writes and reads, and its rights and settings change."""
    primary = scene.stage.primary
    scene.load.burst(primary)
    scene.administrator.change(primary)
    scene.history.note(primary)


def _swap_roles(scene: Scene) -> None:
    scene.administrator.stranded = scene.history.last.acls - acls_of(scene.stage.copy)
    scene.stage.swap_roles()


def _work(scene: Scene) -> Generator[str, None, Transaction | None]:
    """Ordinary life, which may leave a transaction open on the primary."""
    _serve(scene)
    yield f"write to {name_of(scene.stage.primary)}"
    if scene.maybe(0.15):
        yield from _delete_records(scene, scene.stage.primary, [CLICKS, SESSIONS])
    if scene.maybe():
        return None
    transaction = scene.load.open_transaction(scene.stage.primary)
    yield "begin"
    return transaction


def _end(scene: Scene, transaction: Transaction | None) -> Steps:
    if transaction:
        scene.load.end_transaction(transaction)
        yield "commit" if transaction.commits else "abort"


def _clean(scene: Scene, cluster: Kafka, probability: float = 0.5) -> Steps:
    if scene.maybe(probability):
        scene.load.outlast_cleaner(cluster)
        yield f"clean {name_of(cluster)}"


def _delete_records(scene: Scene, cluster: Kafka, topics: Sequence[Topic]) -> Steps:
    partition = scene.chance.choice(scene.chance.choice(topics).partitions)
    survey = Survey(cluster, [partition])
    start, end = survey.starts()[partition], survey.stable_ends()[partition]
    before = start + int((end - start) * scene.chance.random())
    cluster.admin("delete_records", before=before, **partition._asdict())
    yield f"trim {partition} on {name_of(cluster)}"


def _fail_back(scene: Scene) -> Steps:
    """The applications move to the new primary, and the old one becomes its copy."""
    stage = scene.stage
    judges.require(judges.primary_keeps_its_word(scene))
    yield from tiers.rebuild_after_failover(scene)
    scene.load.run_on(stage.primary)
    _serve(scene)
    yield f"write to {name_of(stage.primary)}"
    yield from _clean(scene, stage.primary)
    if stage.copy not in stage.living:
        heal(stage.copy)
    stage.start_mirror()
    yield "fail back"
