"""Plays the drill's rounds, and logs their steps."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from subprocess import TimeoutExpired

from drill.acts import ACTS, Steps, cut_over, outage, tiered_disaster
from drill.administrator import Administrator
from drill.faults import DISK_FAULTS, FAULTS, TIER_FAULTS
from drill.history import History
from drill.judges import JUDGES, require
from drill.load import Load
from drill.scene import Scene
from drill.stage import PARTITIONS, Layout, Stage, heal, is_whole
from drill.tiers import heed_refusals
from harness.lab import Lab
from harness.reads import Survey, wait_for_markers

_FAULT_PROBABILITY = 0.25  # After each step.


class Drill:
    def __init__(self, lab: Lab, seed: int, layout: Layout) -> None:
        chance = random.Random(seed)
        self._log = lab.enter_context((lab.folder / "drill.log").open("w", buffering=1))
        stage = Stage(lab, layout)
        self._faults = FAULTS + DISK_FAULTS * layout.two_disks + TIER_FAULTS * layout.tiered
        self._scene = Scene(stage, Load(chance), Administrator(chance), History(), chance)
        self._acts = self._deal()
        self._steps: list[str] = []

    def play(self, rounds: int) -> None:
        """Prints a line for each round. The first that fails ends the drill with an exception."""
        stage = self._scene.stage
        self._scene.load.fill(stage.primary)
        self._scene.administrator.grant(stage.primary, 12)
        self._scene.history.note(stage.primary)
        stage.start_mirror()
        self._judge()
        for number in range(1, rounds + 1):
            act, began, verdict = next(self._acts), time.monotonic(), "FAILED"
            title = f"Round {number}, {act.__name__.replace('_', '-')}"
            self._note(title)
            self._steps = []
            try:
                self._perform(act)
                self._judge()
                verdict = "clean"
            finally:
                seconds, steps = time.monotonic() - began, ", ".join(self._steps)
                print(f"{title}: {verdict} in {seconds:.0f} s ({steps})", flush=True)
                self._note_status()

    def _deal(self) -> Iterator[Callable[[Scene], Steps]]:
        """Every act has its turn before any has another."""
        if self._scene.stage.layout.tiered:
            yield tiered_disaster
        while True:
            yield from self._scene.chance.sample(ACTS, k=len(ACTS))

    def _perform(self, act: Callable[[Scene], Steps]) -> None:
        scene = self._scene
        scene.history.begin(scene.stage.copy)
        scene.load.run_on(scene.stage.primary)
        for step in act(scene):
            self._note_step(step)
            self._heal()
            if scene.maybe(_FAULT_PROBABILITY):
                self._note_step(scene.chance.choice(self._faults)(scene).upper())
        scene.load.rest()
        self._heal()
        for step in heed_refusals(scene, diverged=act not in (outage, cut_over)):
            self._note_step(step)

    def _judge(self) -> None:
        scene = self._scene
        self._note("judging")
        wait_for_markers(Survey(scene.stage.primary, PARTITIONS))
        for judge in JUDGES:
            require(judge(scene))
        scene.load.ledger.mirrored = set(scene.load.ledger.acknowledged)

    def _heal(self) -> None:
        for cluster in self._scene.stage.living:
            if not is_whole(cluster):
                heal(cluster)

    def _note_step(self, step: str) -> None:
        self._steps.append(step)
        self._note(step)

    def _note_status(self) -> None:
        # A copy that does not answer must not hide the failure.
        with suppress(RuntimeError, TimeoutExpired):
            self._note(self._scene.stage.mirror.run("--describe"))

    def _note(self, text: str) -> None:
        """With the time of day, as in the brokers' logs."""
        print(time.strftime("%H:%M:%S"), text, file=self._log)
