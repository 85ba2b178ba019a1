"""Fixtures for the tests against real Kafka. A failed test keeps its logs and data.

Several workers run the tests side by side, and each has session fixtures of its own.
"""

import os
import random
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness.class_archive import prepare_class_archive  # noqa: E402
from harness.java import OLDEST, Driver  # noqa: E402
from harness.kafka import AUTHORIZER, Kafka, Quorum  # noqa: E402
from harness.lab import Lab  # noqa: E402
from harness.plugin.hosts import Host  # noqa: E402
from harness.plugin.pair import Pair, start_sites  # noqa: E402

# The fixtures that lend a Host, and its controllers.
HOSTS = {"combined": Quorum(3), "dedicated": Quorum(1, dedicated=True)}


def needs_a_host(test: pytest.Item) -> bool:
    return not HOSTS.keys().isdisjoint(getattr(test, "fixturenames", ()))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Tests that share the dearest clusters go to one worker, and first: they take the longest.

    The rest go out by the file, so that a file's own clusters start once.
    """
    items.sort(key=lambda test: not needs_a_host(test))
    for test in items:
        test.add_marker(pytest.mark.xdist_group("hosts" if needs_a_host(test) else test.path.stem))


@contextmanager
def lab_for(request: pytest.FixtureRequest, driver: Driver, folder: Path) -> Iterator[Lab]:
    failed_before = request.session.testsfailed
    with Lab(driver, folder) as lab:
        yield lab
    if request.session.testsfailed == failed_before and not os.environ.get("KMIRROR_KEEP_LOGS"):
        shutil.rmtree(folder)
        return
    print(f"Logs and data are kept in {folder}")
    for log in sorted(folder.glob("*/broker.out")):
        print(f"--- The end of {log}", *log.read_text().splitlines()[-30:], sep="\n")


@pytest.fixture(scope="session")
def driver(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Driver]:
    with closing(Driver(tmp_path_factory.mktemp("driver"))) as driver:
        with Lab(driver, tmp_path_factory.mktemp("class-archive")) as lab:
            prepare_class_archive(lab)
        yield driver


@pytest.fixture
def lab(request: pytest.FixtureRequest, driver: Driver, tmp_path: Path) -> Iterator[Lab]:
    with lab_for(request, driver, tmp_path) as lab:
        yield lab


@pytest.fixture(scope="session")
def shared_lab(
    request: pytest.FixtureRequest, driver: Driver, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Lab]:
    with lab_for(request, driver, tmp_path_factory.mktemp("shared")) as lab:
        yield lab


@pytest.fixture(scope="session")
def kafka(shared_lab: Lab) -> Kafka:
    """One broker of the newest release, for tests that keep to their own topics and groups."""
    return shared_lab.kafka(settings=AUTHORIZER)


@pytest.fixture(scope="session")
def oldest(shared_lab: Lab) -> Kafka:
    """The same of the oldest release, with ZooKeeper and no authorizer."""
    return shared_lab.kafka(OLDEST, name="oldest")


@pytest.fixture(scope="session")
def three_brokers(shared_lab: Lab) -> Kafka:
    return shared_lab.kafka(name="cluster", size=3)


@pytest.fixture
def cluster(three_brokers: Kafka) -> Kafka:
    """Three brokers of the newest release, all running. A test may stop brokers 2 and 3."""
    three_brokers.start()
    return three_brokers


class SharedHost(ExitStack):
    """A Host for one test after another. A failure ends it, and so does the last of its tests."""

    def __init__(self, name: str, quorum: Quorum) -> None:
        super().__init__()
        self._name = name
        self._quorum = quorum
        self._host: Host | None = None

    def lend(self, request: pytest.FixtureRequest) -> Iterator[Host]:
        failed_before = request.session.testsfailed
        if not self._host:
            folder = request.getfixturevalue("tmp_path_factory").mktemp(self._name)
            lab = self.enter_context(lab_for(request, request.getfixturevalue("driver"), folder))
            self._host = Host(lab, self._name, self._quorum)
        try:
            self._host.reset()
        except Exception:
            self._host = None
            self.__exit__(*sys.exc_info())  # Keeps the logs.
            raise
        yield self._host
        tests = request.session.items
        later = tests[tests.index(request.node) + 1 :]
        needed = any(self._name in getattr(test, "fixturenames", ()) for test in later)
        if request.session.testsfailed > failed_before or not needed:
            self._host = None
            self.close()


@pytest.fixture(scope="session")
def hosts(driver: Driver) -> Iterator[dict[str, SharedHost]]:
    with ExitStack() as stack:
        yield {name: stack.enter_context(SharedHost(name, q)) for name, q in HOSTS.items()}


@pytest.fixture
def combined(request: pytest.FixtureRequest, hosts: dict[str, SharedHost]) -> Iterator[Host]:
    """Three nodes with the plug-in, each a broker and a controller."""
    yield from hosts["combined"].lend(request)


@pytest.fixture
def dedicated(request: pytest.FixtureRequest, hosts: dict[str, SharedHost]) -> Iterator[Host]:
    """Three brokers and a controller with the plug-in. Any of the brokers may be down."""
    yield from hosts["dedicated"].lend(request)


@pytest.fixture(scope="session")
def two_sites(shared_lab: Lab) -> tuple[Kafka, Kafka]:
    return start_sites(shared_lab)


@pytest.fixture
def pair(two_sites: tuple[Kafka, Kafka], lab: Lab, topic: str) -> Pair:
    """Two brokers with the plug-in, for a test that keeps to its own topic."""
    return Pair(lab, *two_sites, topic)


@pytest.fixture
def seed() -> int:
    seed = int(os.environ.get("KMIRROR_SEED") or random.SystemRandom().randrange(1, 10**9))
    print(f"KMIRROR_SEED={seed}")
    return seed


@pytest.fixture
def topic(request: pytest.FixtureRequest) -> str:
    """A name that no other test uses."""
    return re.sub(r"[^a-zA-Z0-9]+", "-", request.node.name).removeprefix("test-").strip("-")


def pytest_unconfigure(config: pytest.Config) -> None:
    """Ends the output with the same line as `./dev test`."""
    if reporter := config.pluginmanager.get_plugin("terminalreporter"):
        passed, *bad = (
            {report.nodeid for report in reporter.stats.get(outcome, [])}
            for outcome in ("passed", "failed", "error")
        )
        failed = set().union(*bad)
        print(f"{len(passed - failed)} passed, {len(failed)} failed")
