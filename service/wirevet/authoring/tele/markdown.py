"""The tables of a Markdown page, each with the headings above it."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

# Authors write |x| and `int | None` without escaping the bars, and Markdown would cut the row
# short there. Try these, each stricter than the last, until the row fits its header.
_BORDERS = (
    re.compile(r"(?<!\\)\|"),
    re.compile(r"(?<!\\)\|(?=(?:[^`]*`[^`]*`)*[^`]*$)"),
    re.compile(r"(?<!\S)\|(?!\S)(?=(?:[^`]*`[^`]*`)*[^`]*$)"),
)
_PARSER = MarkdownIt("commonmark").enable("table").disable(["inline", "code", "html_block"])


class TableLine(NamedTuple):
    number: int
    cells: list[str]


class MarkdownTable(NamedTuple):
    headings: tuple[str, ...]
    header: list[str]
    lines: list[TableLine]

    def is_under(self, word: str) -> bool:
        return any(word in heading for heading in self.headings)


class Page(NamedTuple):
    title: str
    tables: list[MarkdownTable]


def read_page(text: str) -> Page:
    text = re.sub(r"\r*\n|\r", "\n", re.sub(r"[^\S\r\n]", " ", text))
    text = re.sub(r"(?s)<!--.*?-->", lambda comment: "\n" * comment[0].count("\n"), text)
    source = text.split("\n")
    title, tables = "", []
    above: dict[str, str] = {}
    for token, following in pairwise(_PARSER.parse(text)):
        if token.type == "heading_open":
            title = title or following.content
            above = {tag: each for tag, each in above.items() if "h1" < tag < token.tag}
            above[token.tag] = label(following.content)
        elif token.type == "table_open" and token.map:
            start, end = token.map
            header = [label(cell) for cell in _BORDERS[0].split(_inside(source[start]))]
            lines = list(_lines(source, range(start + 2, end), len(header)))
            tables.append(MarkdownTable(tuple(above.values()), header, lines))
    return Page(title, tables)


def plain(cell: str) -> str:
    return re.sub(r"\*\*|`", "", cell).strip("*_ ")


def label(cell: str) -> str:
    return " ".join(plain(cell).rstrip(":").lower().split())


def _inside(line: str) -> str:
    return re.sub(r"^[ >]*\|?|(?<!\\)\| *$", "", line)


def _lines(source: list[str], indexes: range, width: int) -> Iterator[TableLine]:
    for index in indexes:
        inside = _inside(source[index])
        for border in _BORDERS:
            if len(cells := border.split(inside)) <= width:
                break
        if (extra := len(cells) - width) > 0:
            cells[1 : 2 + extra] = ["|".join(cells[1 : 2 + extra])]
        cells = [cell.strip().replace("\\|", "|") for cell in cells] + [""] * -extra
        if any(cells) and "|" in source[index]:
            yield TableLine(index + 1, cells)
