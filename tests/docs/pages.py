"""The manual's pages and their code blocks. docs/architecture.md says how blocks are marked."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN = ("sh", "python", "sql")
SHOWN = ("output", "usage", "text", "toml", "json", "yaml")
MARKS = ("not run", "status", "save as", "hangs in")


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    code: str
    marks: dict[str, str]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def blocks(page):
    marks = {}
    for token in tokens(page):
        if token.type in ("fence", "code_block"):
            yield Block(f"{page.name}:{token.map[0] + 1}", token.info, token.content, marks)
        found = re.findall(r"<!-- (.+?): (.+?) -->", token.content)
        marks = dict(found) if token.type == "html_block" else {}


def runs(block):
    return block.language in RUN and not block.marks.keys() & {"not run", "save as"}
