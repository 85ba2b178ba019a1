"""Stops the mirror, and judges the offsets, rights and settings that it leaves on the copy."""

import json
import math
import time
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import partial
from typing import Any

from drill.administrator import FAR_AHEAD, commit_strays
from drill.history import State
from drill.judges import Findings, require, transactions_are_whole
from drill.load import GROUPS, IDLE
from drill.scene import Scene
from drill.stage import PARTITIONS, is_whole, name_of
from harness.kafka import Kafka
from harness.mirror import Mirror
from harness.reads import Partition, Survey, finding
from harness.waiting import wait_for

Leaders = list[tuple[int, int]]  # Each partition's broker and leader epoch.


@dataclass(frozen=True)
class Claims:
    """By the mirror's own account, the copy has what the primary had at these moments."""

    acls_and_settings: float
    offsets: dict[Partition, float]
    ends: dict[Partition, int]  # Of what was copied. 0 if the report has none.
    whole: bool = True  # Each transaction is, or else absent.


def smoke_test(scene: Scene) -> Leaders:
    """Moves IDLE in every partition of the copy, until each leader has undone that."""
    copy = scene.stage.copy
    commit_strays(copy, [(IDLE, partition, FAR_AHEAD) for partition in PARTITIONS])
    committed = partial(Survey(copy, PARTITIONS).committed, IDLE)
    wait_for(lambda: FAR_AHEAD not in committed().values(), "stray commits to be undone")
    return _leaders(copy)


def stop(scene: Scene, tested: Leaders) -> None:
    """Nothing may be ahead of the primary, or older than the mirror says."""
    stage = scene.stage
    strays = scene.administrator.plan_strays()
    # A newer leader may never have had the source's offsets, and then cannot undo these.
    if is_whole(stage.copy) and _leaders(stage.copy) == tested:
        commit_strays(stage.copy, strays)
    claims = _stop(stage.mirror)
    if stage.primary in stage.living:
        scene.history.note(stage.primary)
    require(_judge(scene, claims, "a stop"))


def drain(scene: Scene) -> None:
    """Everything must be as on the primary."""
    stage = scene.stage
    commit_strays(stage.copy, scene.administrator.plan_strays())
    stage.mirror.run("--stop", "--drain", "--quiet-period", "1s")
    scene.history.note(stage.primary)
    now, ends = time.monotonic(), Survey(stage.primary, PARTITIONS).ends()
    require(_judge(scene, Claims(now, dict.fromkeys(PARTITIONS, now), ends), "a drain"))


def _leaders(cluster: Kafka) -> Leaders:
    topics = cluster.metadata().topics
    return [(topics[topic][i].leader, topics[topic][i].epoch) for topic, i in PARTITIONS]


def _stop(mirror: Mirror) -> Claims:
    stopped_at = time.monotonic()
    report: dict[str, Any] = json.loads(mirror.run("--stop", "--json"))
    rows = {Partition(row["topic"], row["partition"]): row for row in report["partitions"]}
    return Claims(
        acls_and_settings=-math.inf,  # The report gives them no age.
        offsets={p: _before(stopped_at, row["offsetsAgeMs"]) for p, row in rows.items()},
        ends={p: row["lastMirroredOffset"] + 1 for p, row in rows.items()},
        whole=not report["transactions"] or report["transactions"]["whole"],
    )


def _before(moment: float, age_ms: int) -> float:
    return moment - age_ms / 1000 if age_ms >= 0 else -math.inf


def _judge(scene: Scene, claims: Claims, what: str) -> Findings:
    copy, stranded = State.of(scene.stage.copy), scene.administrator.stranded
    states = scene.history.since(claims.acls_and_settings)
    for line in (
        *_groups_astray(scene, claims, copy),
        *(transactions_are_whole(scene) if claims.whole else ()),
        *_unlike_any("ACLs", copy.acls - stranded, [s.acls - stranded for s in states]),
        *_unlike_any("settings", copy.settings, [s.settings for s in states]),
    ):
        yield f"{name_of(scene.stage.copy)} after {what}: {line}"


def _groups_astray(scene: Scene, claims: Claims, copy: State) -> Findings:
    """A group that is below the copy's start may have been put there."""
    starts = Survey(scene.stage.copy, PARTITIONS).starts()
    for group, partition in ((g, p) for g in GROUPS for p in PARTITIONS):
        here, there = (state.offsets[group][partition] for state in (copy, scene.history.last))
        if here > (max(there, starts[partition]) if there >= 0 else there):
            yield f"{partition}: group {group} is at {here}, ahead of {there}"
        then = scene.history.since(claims.offsets[partition])[0].offsets[group][partition]
        if here < (least := min(then, claims.ends[partition])):
            yield f"{partition}: group {group} is at {here}, behind {least}"


def _unlike_any(what: str, here: Set[object], there: Sequence[Set[object]]) -> Findings:
    """Each item must be as in one of the primary's states."""
    lacking = [item for item in there[0] if all(item in s for s in there) and item not in here]
    extra = [item for item in here if not any(item in state for state in there)]
    yield from finding(f"{what} that it lacks", sorted(lacking, key=str))
    yield from finding(f"{what} that it should not have", sorted(extra, key=str))
