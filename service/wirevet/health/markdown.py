"""wirevet's block in the Markdown sink. It is at most 60 lines, whatever health holds."""

import re
from collections.abc import Iterator
from itertools import groupby

from wirevet._memo import MemoByName
from wirevet.health.sink_block import BEGIN, END
from wirevet.health.yaml_text import in_line, to_yaml
from wirevet.model.health import Health, IndicatorHealth, is_degraded
from wirevet.text.quoting import printable
from wirevet.text.times import timestamp

_MOST_ROWS = 14
"""Indicators with lines of their own. A doctor may archive a file that grows long."""

_MARKUP = re.compile(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")

_Named = list[tuple[str, IndicatorHealth]]


class YamlMemo(MemoByName[tuple[str, IndicatorHealth], str]):
    """Each indicator's entry: the one part of the block whose cost grows with the sources."""

    def __init__(self) -> None:
        super().__init__(lambda named: in_line({named[0]: named[1].to_dict()}))


def render(
    health: Health,
    destination: str,
    written_at: str | None,
    expires_at: str | None,
    memo: YamlMemo | None = None,
) -> bytes:
    """`sink_block.py` must recognise every line."""
    ordered = health.worst_first()
    rows = _with_rows(ordered)
    rest = [list(each) for _, each in groupby(ordered[len(rows) :], lambda each: each[1].level)]
    validity = f" Unless refreshed, it says nothing after {expires_at}." if expires_at else ""
    lines = [BEGIN, f"## wirevet: {health.level}", "", f"Written at {written_at}.{validity}", ""]
    if rows:
        lines += ["| indicator | level | value | source | updated | reason |", "|---" * 6 + "|"]
        lines += [*(_row(*each) for each in rows), ""]
    elif health.reason or not ordered:
        lines += [markdown_text(health.reason or "No data yet."), ""]
    if rest:
        lines += [*map(_listing, rest), ""]
    result = {
        "representation": "binary",
        "value": int(health.level in ("green", "amber")),
        "updated_at": timestamp(health.updated_at),
        "source": ordered[0][1].source if ordered else None,
    }
    status = {"stream_destination": destination, "result": result, "expires_at": expires_at}
    entries = (memo or YamlMemo())({each[0]: each for each in ordered})
    document = to_yaml({"status": status}) + "\n".join(
        _indicators(rows, ordered[len(rows) :], entries)
    )
    return "\n".join([*lines, "```yaml", document, "```", END]).encode()


def _with_rows(ordered: _Named) -> _Named:
    return [each for each in ordered if each[1].level != "unknown"][:_MOST_ROWS]


def _row(name: str, each: IndicatorHealth) -> str:
    reason = each.reason
    if is_degraded(each.level):
        since = f"since {timestamp(each.since)}" if each.since else ""
        reason = "; ".join(filter(None, [reason, since, ", ".join(map(str, each.causes))]))
    level = f"{each.level} (muted)" if each.muted else each.level
    cells = (name, level, each.display, each.source, timestamp(each.updated_at), reason)
    return f"| {' | '.join(markdown_text(cell or '-') for cell in cells)} |"


def _listing(group: _Named) -> str:
    level, names = group[0][1].level, ", ".join(name for name, _ in group)
    return f"- {'Without data' if level == 'unknown' else f'Also {level}'}: {markdown_text(names)}"


def _indicators(rows: _Named, rest: _Named, entries: dict[str, str]) -> Iterator[str]:
    """One line for each row of the table, one for the others, and one for those without data."""
    lines = [[each] for each in rows]
    lines += [list(each) for _, each in groupby(rest, lambda each: each[1].level == "unknown")]
    yield "indicators: {" if lines else "indicators: {}"
    for number, line in enumerate(lines, 1):
        text = ", ".join(entries[name] for name, _ in line)
        yield f"  {text}{'}' if number == len(lines) else ','}"


def markdown_text(text: str) -> str:
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", printable(text))
