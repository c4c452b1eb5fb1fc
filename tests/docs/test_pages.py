"""Blocks are marked, synopses are true, links lead somewhere, and a wrong example fails."""

import argparse
import importlib
import re
import sys

import pytest

from tests.docs.pages import MARKS, PAGES, ROOT, RUN, SHOWN, blocks, tokens
from tests.support import run
from urtrace.cli import COMMANDS

BLOCKS = [block for page in PAGES for block in blocks(page)]


def test_every_block_says_what_it_is_and_few_are_not_run():
    unknown = (b for b in BLOCKS if b.language not in RUN + SHOWN and "save as" not in b.marks)
    assert [block.place for block in unknown] == []
    assert [block.place for block in BLOCKS if block.marks.keys() - MARKS] == []
    assert len([block for block in BLOCKS if "not run" in block.marks]) <= 8


def test_a_synopsis_has_only_options_that_exist():
    lines = [line for b in BLOCKS if b.language == "usage" for line in b.code.splitlines()]
    assert lines
    for line in lines:
        name, rest = re.search(r"urtrace (\S+)(.*)", line.replace("lib)", "lib ")).groups()
        assert name in COMMANDS or name == "[flags]", line
        parser = argparse.ArgumentParser()
        importlib.import_module(f"urtrace.cli.{name.replace('[flags]', 'live')}").configure(parser)
        assert set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", rest)) <= options_of(parser), line


def options_of(parser):
    found = set()
    for action in parser._actions:
        inner = action.choices.values() if isinstance(action.choices, dict) else ()
        found = found.union(action.option_strings, *map(options_of, inner))
    return found


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    return [
        target for child in inline if (target := child.attrs.get("href", child.attrs.get("src")))
    ]


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    broken = []
    for page in PAGES:
        for link in (link for link in links(page) if "://" not in link):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []
    assert {ROOT / link for link in links(PAGES[0])} >= set(PAGES[1:])


@pytest.mark.parametrize(
    ("text", "works"),
    [
        ("```sh\necho took 1.5ms in all\n```\n```output\ntook 20us ... all\n```", True),
        ("```sh\necho took 1.5ms\n```\n```output\nlasted 1.5ms\n```", False),
        ("```sh\nfalse\ntrue\n```", False),
        ("<!-- status: 1 -->\n```sh\ntrue\n```", False),
        ("<!-- not run: it fails -->\n```sh\nfalse\n```", True),
        ("<!-- not run: it fails -->\n\nText.\n\n```sh\nfalse\n```", False),
        ("```python\ntrace.path\n```", True),
        ("```python\ntrace.no_such_table\n```", False),
    ],
)
def test_only_a_right_example_passes(tmp_path, text, works):
    run(["true"], tmp_path / "t", way="env")
    (tmp_path / "page.md").write_text(text + "\n")
    command = [sys.executable, "-m", "tests.docs.following", "page.md"]
    env = {"PYTHONPATH": ROOT, "IPYTHONDIR": tmp_path}
    assert (run(command, env=env, cwd=tmp_path, check=False).returncode == 0) == works
