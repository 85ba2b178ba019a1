"""Client quotas come along, but leave the destination's own users alone."""

import json

from harness.kafka import Kafka
from harness.lab import Lab
from harness.mirror import Mirror
from harness.plugin.hosts import Host
from harness.quotas import CONSUME, DEFAULT, PRODUCE, Quota, set_quotas, wait_for_quotas
from harness.waiting import eventually

# No test's clients come near it.
AMPLE = 1_000_000_000


def wait_for_warning(mirror: Mirror, text: str) -> None:
    def check() -> None:
        [listed] = json.loads(mirror.run("--list", "--json"))
        steps = [step for step in listed["syncSteps"] if step["step"] == "quotas"]
        assert text in [warning for step in steps for warning in step["warnings"]], steps

    eventually(check)


def test_quotas_follow_the_source(combined: Host, kafka: Kafka, lab: Lab, topic: str) -> None:
    copy = combined.kafka
    changed = Quota(PRODUCE, user=f"{topic}-alice")
    removed = Quota(CONSUME, user=f"{topic}-alice")
    kept = Quota(CONSUME, user=f"{topic}-bob", client_id=f"{topic}-app")
    added = Quota(PRODUCE, client_id=f"{topic}-app")
    own = Quota(PRODUCE, user=f"{topic}-carol")
    default = Quota(PRODUCE, user=DEFAULT)
    for cluster in kafka, copy:
        lab.callback(
            set_quotas, cluster, dict.fromkeys([changed, removed, kept, added, own, default])
        )
    kafka.create_topic(topic)
    set_quotas(kafka, {changed: 1000, removed: 2000, kept: 3000, own: 4000, default: AMPLE})
    set_quotas(copy, {own: 5000})
    mirror = Mirror(topic, kafka, copy)
    mirror.create({"acls.include": "", "quotas.include": f"{topic}-.*,{DEFAULT}"})
    lab.callback(mirror.stop)
    clash = (
        f"the quota {PRODUCE}=4000 of user '{own.user}' is not copied: "
        "this cluster has its own, of 5000"
    )
    report = json.loads(mirror.run("--start", "--topics", topic, "--dry-run", "--json"))
    assert [each["text"] for each in report["findings"] if each["subject"] == "quotas"] == [clash]

    mirror.start(topic)

    wait_for_warning(mirror, clash)
    wait_for_quotas(copy, {changed: 1000, removed: 2000, kept: 3000, own: 5000, default: AMPLE})

    set_quotas(kafka, {own: None, changed: 1500, removed: None, added: 6000})
    wait_for_quotas(copy, {changed: 1500, removed: None, kept: 3000, added: 6000, own: 5000})

    # From now on a default would also limit clients that the source never had.
    copy.create_topic(f"local-{topic}", replicas=3)
    set_quotas(kafka, {default: 2 * AMPLE, changed: 1700})
    wait_for_warning(
        mirror,
        f"the quota {PRODUCE}={2 * AMPLE} of the default user is not copied: "
        "it would reach this cluster's other users",
    )
    wait_for_quotas(copy, {changed: 1700, default: AMPLE, own: 5000})
