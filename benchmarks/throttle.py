"""How closely a mirror of real Kafka keeps to its rate limit, and to the source's quota."""

import argparse
import random
import time

from harness.clients import kcat_write
from harness.kafka import Kafka
from harness.log_files import segments
from harness.meter import Meter
from standalone import positive, temporary_lab

TOPIC = "throttled"
# Each partition's broker, and the most records in one of its batches. A record has about 1 kB.
PARTITIONS = [(1, 30), (2, 30), (2, 10), (2, 100)]
# In bytes a second. One running mirror is altered from each to the next.
LIMITS = [1_000_000, 4_500_000, 200_000]
QUOTA = 500_000
# Kafka measures a quota over 11 seconds, and lets a new client have all of those at once.
_QUOTA_WARM_UP_SECONDS = 15
_WARM_UP_SECONDS = 3


def fill(source: Kafka, seconds: int) -> None:
    source.create_topic(TOPIC, assignment=[[broker] for broker, _ in PARTITIONS])
    limited = sum(LIMITS) * (seconds + _WARM_UP_SECONDS) / len(PARTITIONS)
    needed = 1.3 * (limited + QUOTA * (seconds + 2 * _QUOTA_WARM_UP_SECONDS))
    sizes = random.Random(1279)
    records = ["x" * sizes.randrange(500, 1500) for _ in range(int(needed / 1000))]
    for partition, (_, count) in enumerate(PARTITIONS):
        batches = ["-X", f"batch.num.messages={count}", "-X", "acks=1"]
        kcat_write(source.address, TOPIC, records, "-p", str(partition), *batches)


def rates(meter: Meter, warm_up: int, seconds: int) -> list[float]:
    """In bytes a second: what is fetched, and then what each partition's log gains."""

    def sample() -> list[float]:
        logs = [meter.broker.partition_folder(TOPIC, p) for p in range(len(PARTITIONS))]
        sizes = [sum(file.stat().st_size for file in segments(log)) for log in logs]
        return [time.monotonic(), meter.total("fetched_bytes"), *sizes]

    time.sleep(warm_up)
    before = sample()
    time.sleep(seconds)
    elapsed, *gains = (b - a for a, b in zip(before, sample(), strict=True))
    return [gain / elapsed for gain in gains]


def report(what: str, limit: int, measured: list[float]) -> None:
    fetched, *copied = measured
    shares = " ".join(f"{rate / sum(copied):.0%}" for rate in copied)
    cells = f"{limit / 1e6:>5.1f} {fetched / limit:>15.3f} {sum(copied) / limit:>14.3f}"
    print(f"{what:<7} {cells}   {shares}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench throttle", description=__doc__)
    parser.add_argument("--seconds", type=positive, default=20, help="for each row (default 20)")
    seconds = parser.parse_args().seconds
    with temporary_lab() as lab:
        source = lab.kafka(size=2)
        fill(source, seconds)
        client = ["--entity-type", "clients", "--entity-name", "quota"]
        source.tool("kafka-configs", "--alter", *client, f"--add-config=consumer_byte_rate={QUOTA}")
        meter = Meter(lab)
        key = "mirror.replication.throttled.rate"
        mirror = lab.mirror(source, meter.broker, TOPIC, {key: "1"})

        print("         MB/s fetched / limit copied / limit   Each partition's share")
        for limit in LIMITS:
            mirror.run("--alter", "--mirror-config", mirror.config_file({key: str(limit)}))
            report("limit", limit, rates(meter, _WARM_UP_SECONDS, seconds))
        mirror.run("--alter", "--mirror-config", mirror.config_file({"client.id": "quota"}))
        report("quota", QUOTA * len(source.nodes), rates(meter, _QUOTA_WARM_UP_SECONDS, seconds))


if __name__ == "__main__":
    main()
