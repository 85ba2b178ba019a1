"""Nodes that start on a log directory of plugin/test/stored/, as a release wrote it."""

import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.clients import Settings
from harness.kafka import Kafka
from harness.lab import Lab
from harness.process import LOOPBACK, ROOT

RELEASES = sorted((ROOT / "plugin" / "test" / "stored").glob("*/"))
# The stored mirror's source. It is below the ports that the harness gives out.
SOURCE_PORT = 11279
SECRET = "ssl.key.password"  # Of the mirror a-to-b.
PREFIX = "east."  # Of the mirror east-to-b, which is there from 2.0.0 on.
JOURNAL = "__mirror_transactions"


@contextmanager
def dead_source() -> Iterator[None]:
    """Holds the source's port without listening, so that the mirror reaches no other program."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)  # Another test may hold it.
        holder.bind((LOOPBACK, SOURCE_PORT))
        yield


def node_on(lab: Lab, release: Path, settings: Settings = {}) -> Kafka:
    lab.enter_context(dead_source())
    node = lab.kafka(settings=settings, plugin=True, start=False)
    shutil.rmtree(node.nodes[1].data)
    shutil.copytree(release, node.nodes[1].data)
    return node
