"""The comparison by which the drill judges a copy. These tests start no cluster."""

import pytest

from harness.clients import Record
from harness.reads import ABORTED, differences

OLD, OTHER, NEW = Record(0, 0, "k", "old"), Record(0, 1, "other", "one"), Record(0, 2, "k", "new")
TOMBSTONE = Record(0, 3, "k", None)


@pytest.mark.parametrize(
    ("source", "copy"),
    [
        pytest.param([OLD, OTHER, NEW], [OTHER, NEW], id="the copy compacted first"),
        pytest.param([OTHER, NEW], [OLD, OTHER, NEW], id="the source compacted first"),
        pytest.param([OTHER, TOMBSTONE], [OTHER], id="the copy's tombstone expired"),
        pytest.param([OTHER], [OTHER, NEW, TOMBSTONE], id="the source's tombstone expired"),
    ],
)
def test_only_compaction_excuses_a_record(source: list[Record], copy: list[Record]) -> None:
    assert differences(source, copy, compacted=True) == []
    assert differences(source, copy, compacted=False)


@pytest.mark.parametrize(
    ("source", "copy"),
    [
        pytest.param([OLD, OTHER], [OTHER], id="a lost key"),
        pytest.param([OTHER, NEW], [OLD, OTHER], id="a stale value"),
        pytest.param([OTHER], [OLD, OTHER], id="a deleted key"),
        pytest.param([NEW], [OLD._replace(value=ABORTED), NEW], id="an aborted record"),
        pytest.param([OLD, NEW], [OLD._replace(value="forged"), NEW], id="another record"),
        pytest.param([NEW], [NEW._replace(offset=5)], id="another offset"),
    ],
)
def test_compaction_does_not_excuse(source: list[Record], copy: list[Record]) -> None:
    assert differences(source, copy, compacted=True)
