"""What acts, faults and judges work with."""

import random
from dataclasses import dataclass

from drill.administrator import Administrator
from drill.history import History
from drill.load import Load
from drill.stage import Stage


@dataclass(frozen=True)
class Scene:
    stage: Stage
    load: Load
    administrator: Administrator
    history: History
    chance: random.Random  # No draw may depend on timing, or a seed would not repeat its plan.

    def maybe(self, probability: float = 0.5) -> bool:
        return self.chance.random() < probability
