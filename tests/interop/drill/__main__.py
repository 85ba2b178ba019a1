"""Plays a seeded disaster-recovery drill on real Kafka, judged by ordinary clients."""

import argparse
import os
import random
import shutil
import sys
import tempfile
import traceback
from contextlib import closing
from pathlib import Path

from drill.judges import BrokenPromiseError
from drill.rounds import Drill
from drill.stage import Layout
from harness.class_archive import prepare_class_archive
from harness.java import NEWEST, PLUGIN_RELEASES, Driver
from harness.lab import Lab


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number above 0")
    return int(text)


def play(folder: Path, seed: int, rounds: int, layout: Layout) -> None:
    (folder / "driver").mkdir()
    with closing(Driver(folder / "driver")) as driver:
        with Lab(driver, folder / "driver") as lab:
            prepare_class_archive(lab)
        with Lab(driver, folder) as lab:
            Drill(lab, seed, layout).play(rounds)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev drill", description=__doc__)
    parser.add_argument("--seed", type=positive, metavar="N", help="random by default")
    parser.add_argument("--rounds", type=positive, metavar="N", default=30, help="30 by default")
    parser.add_argument("--kafka", choices=PLUGIN_RELEASES, default=NEWEST, help="on both sides")
    parser.add_argument("--dedicated-controllers", action="store_true", help="one for each cluster")
    parser.add_argument("--two-disks", action="store_true", help="with moves and failed disks")
    parser.add_argument("--tiered", action="store_true", help="with topics in a remote tier")
    arguments = parser.parse_args()
    layout = Layout(
        arguments.kafka, arguments.dedicated_controllers, arguments.two_disks, arguments.tiered
    )
    seed = arguments.seed or random.SystemRandom().randrange(1, 10**9)
    folder = Path(tempfile.mkdtemp(prefix=f"kmirror-drill-{seed}-"))
    print(f"./dev drill --seed {seed} --rounds {arguments.rounds} {layout}", flush=True)
    try:
        play(folder, seed, arguments.rounds, layout)
    except (Exception, KeyboardInterrupt) as error:
        print(error if isinstance(error, BrokenPromiseError) else traceback.format_exc())
        print(f"The drill failed with seed {seed}. Logs and data are kept in {folder}")
        return 1
    print(f"Every round of seed {seed} was clean")
    if os.environ.get("KMIRROR_KEEP_LOGS"):
        print(f"Logs and data are kept in {folder}")
    else:
        shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
