"""Fixtures for the tests against real Kafka. A failed test keeps its logs and data."""

import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness.class_archive import prepare_class_archive  # noqa: E402
from harness.java import Driver  # noqa: E402
from harness.kafka import AUTHORIZER, Kafka  # noqa: E402
from harness.lab import Lab  # noqa: E402


@contextmanager
def lab_for(request: pytest.FixtureRequest, driver: Driver, folder: Path) -> Iterator[Lab]:
    failed_before = request.session.testsfailed
    with Lab(driver, folder) as lab:
        yield lab
    if request.session.testsfailed == failed_before:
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
def three_brokers(shared_lab: Lab) -> Kafka:
    return shared_lab.kafka(name="cluster", size=3)


@pytest.fixture
def cluster(three_brokers: Kafka) -> Kafka:
    """Three brokers of the newest release, all running. A test may stop brokers 2 and 3."""
    three_brokers.start()
    return three_brokers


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
