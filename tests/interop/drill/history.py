"""What a cluster has besides its records, and what the primary has had in the course of a round."""

import math
import time
from dataclasses import dataclass

from drill.load import GROUPS
from drill.stage import PARTITIONS, TOPICS
from harness.kafka import Kafka
from harness.reads import Offsets, Survey
from harness.rights import Acl, acls_of

Setting = tuple[str, str, str]  # A topic, a key and its value.


def settings_of(cluster: Kafka) -> set[Setting]:
    return {(t.name, *entry) for t in TOPICS for entry in cluster.topic_settings(t.name).items()}


@dataclass(frozen=True)
class State:
    offsets: dict[str, Offsets]  # By group.
    acls: set[Acl]
    settings: set[Setting]

    @staticmethod
    def of(cluster: Kafka) -> "State":
        offsets = {group: Survey(cluster, PARTITIONS).committed(group) for group in GROUPS}
        return State(offsets, acls_of(cluster), settings_of(cluster))


class History:
    """It must be told of each change of rights or settings. Offsets only rise in between."""

    def __init__(self) -> None:
        self._states: list[tuple[float, State]] = []  # Each with a time by which it held.

    def begin(self, copy: Kafka) -> None:
        """The judges have found it level with the primary."""
        self._states = [(-math.inf, State.of(copy))]

    def note(self, primary: Kafka) -> None:
        state = State.of(primary)
        self._states.append((time.monotonic(), state))

    @property
    def last(self) -> State:
        return self._states[-1][1]

    def since(self, moment: float) -> list[State]:
        """The last that is known to have held by then, and all later ones."""
        first = max(index for index, (at, _) in enumerate(self._states) if at <= moment)
        return [state for _, state in self._states[first:]]
