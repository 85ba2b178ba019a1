"""What the manual points at, names and quotes is there. These tests start no cluster."""

import re
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.manual import README, RUNBOOKS, Page, is_excerpt
from harness.process import PROGRAMS, ROOT, output_of

DOCS = ROOT / "docs"
PAGES = [Page(path) for path in sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md")])]
LIBRARY = ("wire", "epoch", "txn", "state", "async", "mirror_lib", "adapters", "capi")
PRODUCT = (*LIBRARY, "cli", "single_node_broker", "plugin/src")

# In C++ and Java. Comments and characters are matched so that a quote in them begins no string.
TOKEN = re.compile(
    r"""
    //[^\n]* | /\*.*?\*/ | '\\?"'
    | R"(?P<mark>\w*)\((?P<raw>.*?)\)(?P=mark)"
    | "{3}(?P<block>.*?)"{3}
    | (?P<joined>"(?:\\.|[^"\\])*"(?:\s*\+?\s*"(?:\\.|[^"\\])*")*)
    """,
    re.VERBOSE | re.DOTALL,
)


def links(page: Page) -> Iterator[tuple[str, str]]:
    """The text and the target of each, be it inline or by reference."""
    definition = re.compile(r"^\[(.+)\]: (\S+)$", re.MULTILINE)
    defined = dict(definition.findall(page.prose))
    code_or_link = r"`[^`]*`|\[([^]]+)\](?:\(([^)]+)\)|\[([^]]+)\])?"
    for text, target, label in re.findall(code_or_link, definition.sub("", page.prose)):
        if text:
            assert target or (label or text) in defined, f"[{label or text}] is not defined"
            yield text, target or defined[label or text]


def anchor_of(heading: str) -> str:
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def leads_somewhere(page: Page, target: str) -> bool:
    name, _, anchor = target.partition("#")
    file = page.path.parent / name if name else page.path
    return file.exists() and (not anchor or anchor in map(anchor_of, Page(file).headings))


def sources(*folders: str) -> list[Path]:
    files = (file for folder in folders for file in (ROOT / folder).rglob("*"))
    return [file for file in files if file.suffix in {".h", ".cc", ".java"}]


def string_literals(code: str) -> Iterator[str]:
    """Those in a row are joined, since a long message is split over lines."""
    for token in TOKEN.finditer(code):
        if token["joined"]:
            yield "".join(re.findall(r'"((?:\\.|[^"\\])*)"', token["joined"])).replace('\\"', '"')
        elif verbatim := token["raw"] or token["block"]:
            yield verbatim


def test_only_a_string_literal_is_taken_for_a_message() -> None:
    code = r"""
        // "in a comment"
        Fail('"', /* "in another" */ "split "
             "over " + "lines", name, "http://\"quoted\"", R"(a "raw" one)");
    """
    assert list(string_literals(code)) == ["split over lines", 'http://"quoted"', 'a "raw" one']


def test_every_link_leads_to_a_file_and_its_heading() -> None:
    local = [(page, to) for page in PAGES for _, to in links(page) if "://" not in to]
    assert local
    assert [(page.path.name, to) for page, to in local if not leads_somewhere(page, to)] == []


def test_the_index_lists_every_page() -> None:
    listed = {target for _, target in links(Page(DOCS / "README.md"))}
    assert {path.name for path in DOCS.glob("*.md")} - listed == {"README.md"}


def test_each_test_in_the_kips_table_is_in_its_file() -> None:
    def has_test(file: Path, name: str) -> bool:
        return bool(re.search(rf"TEST\w*\(\w+,\s+{name}\)|def {name}\(", file.read_text()))

    tests = [(text, to) for text, to in links(Page(DOCS / "kip.md")) if to.startswith("../tests/")]
    assert tests
    assert [text for text, to in tests if not has_test(DOCS / to, text.strip("`"))] == []


def test_each_message_in_troubleshooting_is_in_the_code() -> None:
    code = "\n".join(s for file in sources(*PRODUCT) for s in string_literals(file.read_text()))
    tables = re.findall(
        r"^\| Message .*?\n\n", Page(DOCS / "troubleshooting.md").prose + "\n", re.M | re.S
    )
    messages = re.findall(r"^\| `(.+?)` \|", "".join(tables), re.MULTILINE)
    assert messages
    assert [m for m in messages if not all(part in code for part in m.split("…"))] == []


@pytest.mark.parametrize("name", ["embedding.md", "contracts.md", "testkit.md"])
def test_each_snippet_is_part_of_an_example(name: str) -> None:
    snippets = [block.text for block in Page(DOCS / name).blocks if block.language == "cpp"]
    examples = sources("examples/embed", "examples/simulate")
    assert snippets
    assert [s for s in snippets if not any(is_excerpt(s, file) for file in examples)] == []


def test_each_command_and_flag_in_running_text_exists() -> None:
    pages = [README, RUNBOOKS, Page(DOCS / "troubleshooting.md"), Page(ROOT / "CONTRIBUTING.md")]
    spans = [span for page in pages for span in re.findall(r"`([^`]+)`", page.prose)]
    commands = {span.split()[1] for span in spans if span.startswith("./dev ")}
    flags = {word for span in spans if span.startswith("--") for word in span.split()[:1]}
    assert commands - set(output_of([ROOT / "dev", "help"]).split()) == set()
    usage = output_of([PROGRAMS / "kafka-cluster-mirrors", "--help"])
    usage += output_of([PROGRAMS / "kmirror-broker", "--help"])
    assert flags - set(re.findall(r"--[\w-]+", usage)) == set()
