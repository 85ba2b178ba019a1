"""What may strike between two steps of an act. Each returns a few words for the round's line."""

from collections.abc import Callable

from drill.scene import Scene
from drill.stage import ORDERS, PARTITIONS, TOPICS, heal, name_of
from harness.kafka import Kafka
from harness.plugin.disks import await_moves, begin_move, fail_disk, other_disk
from harness.plugin.tiers import renew_replica


def kill(scene: Scene) -> str:
    """One of three brokers stays down for the next step. A lone one starts again at once."""
    cluster, broker = _any_broker(scene)
    cluster.kill(broker)
    if not cluster.addresses:
        heal(cluster)
    return f"kill {name_of(cluster)}{broker}"


def elect(scene: Scene) -> str:
    """Spreads the leaders anew."""
    for cluster in scene.stage.living:
        if len(cluster.nodes) > 1:
            for topic in TOPICS:
                cluster.lead_from(scene.chance.choice(list(cluster.nodes)), [topic.name])
            return f"elect on {name_of(cluster)}"
    return kill(scene)


def move(scene: Scene) -> str:
    """Every replica of one broker sets out for its other disk, and the act does not wait."""
    cluster, broker = _any_broker(scene)
    node = cluster.nodes[broker]
    for partition in PARTITIONS:
        begin_move(cluster, node, other_disk(node, *partition), *partition)
    return f"move on {name_of(cluster)}{broker}"


def fail(scene: Scene) -> str:
    """One of three brokers lacks a disk for the next step. A lone one has it back at once."""
    cluster, broker = _any_broker(scene)
    node = cluster.nodes[broker]
    # In the middle of a swap, Kafka would be left with two logs and refuse to start.
    await_moves(node)
    fail_disk(node, node.disks[1])
    if len(cluster.nodes) == 1:
        heal(cluster)
    return f"fail a disk of {name_of(cluster)}{broker}"


def renew(scene: Scene) -> str:
    """One of three brokers gets empty replicas of ORDERS, and the act does not wait for them."""
    for cluster in scene.stage.living:
        if len(cluster.nodes) > 1:
            node = scene.chance.choice(list(cluster.nodes.values()))
            await_moves(node)
            for partition in ORDERS.partitions:
                renew_replica(cluster, node, *partition)
            return f"renew {name_of(cluster)}{node.id}"
    return kill(scene)


def _any_broker(scene: Scene) -> tuple[Kafka, int]:
    return scene.chance.choice([(c, id) for c in scene.stage.living for id in c.nodes])


FAULTS: list[Callable[[Scene], str]] = [kill, elect, elect]
# Beside those, for brokers with two disks.
DISK_FAULTS: list[Callable[[Scene], str]] = [move, move, move, fail, fail]
# And for those with a remote tier.
TIER_FAULTS: list[Callable[[Scene], str]] = [renew, renew]
