"""What only clusters with tiered storage go through."""

from collections.abc import Iterator

from drill import judges
from drill.scene import Scene
from drill.stage import ORDERS, PARTITIONS, TOPICS, heal, name_of
from harness.plugin.disks import await_moves, fail_disk, move, other_disk
from harness.plugin.tiers import await_only_remote, rebuild_from_remote_tier
from harness.reads import Survey, wait_until_caught_up
from harness.waiting import eventually


def strain_the_copy(scene: Scene) -> Iterator[str]:
    """Once part of ORDERS is only in its remote tier, its leader changes disks and loses one."""
    stage, copy = scene.stage, scene.stage.copy
    node = scene.chance.choice(list(copy.nodes.values()))
    await_only_remote(copy, ORDERS.name, 1)
    yield f"upload on {name_of(copy)}"
    if len(node.disks) == 1:
        return
    heal(copy)
    await_moves(node)
    copy.lead_from(node.id, [ORDERS.name])
    move(copy, node, other_disk(node, ORDERS.name), ORDERS.name)
    move(copy, node, node.disks[1], ORDERS.name)
    fail_disk(node, node.disks[1])
    scene.load.burst(stage.primary)
    wait_until_caught_up(stage.mirror, ORDERS.partitions)
    yield f"MOVE AND FAIL A DISK OF {name_of(copy).upper()}{node.id}"


def rebuild_after_failover(scene: Scene) -> Iterator[str]:
    """A new replica takes over, when the stop's markers are only in the remote tier."""
    primary = scene.stage.primary
    if not scene.stage.layout.tiered or len(primary.nodes) == 1:
        return
    node = scene.chance.choice(list(primary.nodes.values()))
    heal(primary)
    for partition, end in Survey(primary, ORDERS.partitions).ends().items():
        await_only_remote(primary, ORDERS.name, end, partition.partition)
        rebuild_from_remote_tier(primary, node, *partition)
    judges.require(judges.primary_keeps_its_word(scene))
    yield f"REBUILD {name_of(primary).upper()}{node.id} FROM THE REMOTE TIER"


def heed_refusals(scene: Scene, diverged: bool) -> Iterator[str]:
    """Copies each topic anew of which the mirror would have to remove uploaded records.

    Only a log that has `diverged`, or one that expires, can have such records.
    """
    stage = scene.stage
    if not stage.layout.tiered:
        return

    def refused() -> set[str]:
        rows = [r for r in stage.mirror.describe() if r["topic"] in {t.name for t in TOPICS}]
        assert len(rows) == len(PARTITIONS), rows
        stuck = [row for row in rows if row["state"] != "MIRRORING"]
        for row in stuck:
            assert row["state"] == "FAILED", row
            assert "in the remote tier" in row["errorMessage"], row
        return {row["topic"] for row in stuck}

    for topic in sorted(eventually(refused)):
        assert diverged or topic != ORDERS.name, stage.mirror.run("--describe")
        stage.mirror.run("--stop", "--topics", topic)
        stage.copy.admin("delete_topic", topic=topic)
        stage.mirror.start(topic)
        yield f"copy {topic} anew"
