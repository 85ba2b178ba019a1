"""Changes rights and settings while the drill runs, and makes the commits that nobody should."""

import itertools
import random

from drill.load import GROUPS, IDLE, LAGGING
from drill.stage import PARTITIONS, TOPICS
from harness.kafka import Kafka
from harness.reads import Partition
from harness.rights import Acl, Operation, Resource, acls_of, allow, grant, revoke
from harness.waiting import wait_until_equal

# Each with whether its name is a prefix.
_RESOURCES = [
    *((Resource.TOPIC, topic.name, False) for topic in TOPICS),
    *((Resource.GROUP, group, False) for group in GROUPS),
    (Resource.TOPIC, "user", True),
    (Resource.TOPIC, "*", False),
    (Resource.GROUP, "*", False),
    (Resource.TRANSACTIONAL_ID, "burst", False),
]
# Kafka's default comes first. The load works under each.
_SETTINGS = {
    "max.message.bytes": ["1048588", "2000000", "3000000"],
    "message.timestamp.after.max.ms": ["3600000", "600000"],
    "message.timestamp.type": ["CreateTime", "LogAppendTime"],
}

FAR_AHEAD = 10**6

Stray = tuple[str, Partition, int]


class Administrator:
    def __init__(self, chance: random.Random) -> None:
        # Granted on a primary that was lost before they were copied. They stay there.
        self.stranded: set[Acl] = set()
        self._chance = chance
        self._users = (f"user-{number}" for number in itertools.count())

    def grant(self, cluster: Kafka, count: int) -> None:
        """Each to a new user, so that a right that comes back cannot pass for a new one."""
        places = [self._chance.choice(_RESOURCES) for _ in range(count)]
        grant(cluster, *(allow(next(self._users), Operation.DESCRIBE, *place) for place in places))

    def revoke(self, cluster: Kafka) -> None:
        acls = sorted(acls_of(cluster))
        revoke(cluster, acls[int(len(acls) * self._chance.random())])

    def configure(self, cluster: Kafka) -> None:
        """Sets overrides, or removes them to get the default."""
        for key, choices in _SETTINGS.items():
            topic, value = self._chance.choice(TOPICS).name, self._chance.choice(choices)
            override = None if value == choices[0] else value
            cluster.admin("set_topic_setting", topic=topic, key=key, value=override)
            _wait_for_setting(cluster, topic, key, value)

    def change(self, cluster: Kafka) -> None:
        self.revoke(cluster)
        self.grant(cluster, 1)
        self.configure(cluster)

    def plan_strays(self) -> list[Stray]:
        """Far ahead or back at the start, and also where the group has no offset."""
        places = [(g, p) for g in (IDLE, LAGGING) for p in self._chance.sample(PARTITIONS, k=3)]
        return [(*place, self._chance.choice([0, FAR_AHEAD, FAR_AHEAD])) for place in places]


def commit_strays(copy: Kafka, strays: list[Stray]) -> None:
    for group, (topic, partition), offset in strays:
        copy.commit_offsets(topic, {group: offset}, partition)


def _wait_for_setting(cluster: Kafka, topic: str, key: str, value: str) -> None:
    wait_until_equal(lambda: cluster.topic_settings(topic)[key], value)
