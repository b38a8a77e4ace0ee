import re

import pytest
import yaml

from support import ROOT
from wirevet.contracts.catalog import Catalog
from wirevet.health.markdown import render
from wirevet.health.overview import SourceReadings, overview
from wirevet.health.readings import Reading
from wirevet.health.sink_block import BEGIN, END, with_block
from wirevet.model.health import Cause, Health

AT = 1_800_000_000
LEVELS = ["green", "unknown", "amber", "red"]
MINE = "# Mine\n\n| job | red | a | b | c | d |\n\n```yaml\nstatus:\n  mine: 1\n```\n  indented\n"


def health(names, sources=1, levels=LEVELS):
    def reading(name, level):
        causes = (Cause("wrong_type", "/a, b: {c}", 2, "`x` <b>"),) * (level in ("amber", "red"))
        return Reading(name, "float", "lowest", 1e-9, level, AT, 1, "why", "1", causes=causes)

    readings = [reading(name, levels[n % len(levels)]) for n, name in enumerate(names)]
    return overview({f"s{n}": SourceReadings(AT, readings) for n in range(sources)})


def block(of):
    return render(of, "h.md", "2027-01-15T12:00:00Z", None).decode()


OLD, NEW = block(health("abcd", levels=["green", "unknown"])), block(health("abcde"))
RELEASED = re.search(
    f"{BEGIN}\n## wirevet.*{END}", (ROOT / "tests/released/0.1.0/sinks/served.md").read_text(), re.S
)[0]


def written(document):
    once = with_block(document.encode(), NEW.encode())
    assert with_block(once, NEW.encode()) == once
    return once.decode()


def test_the_block_is_short_whatever_health_holds_and_loses_nothing():
    catalog = Catalog()
    names = sorted({each.name for name in catalog.names for each in catalog[name].indicators})
    whole = health(names, sources=5)
    text = block(whole)
    assert len(names) > 40 and len(text.splitlines()) <= 60
    document = yaml.safe_load(re.search("```yaml\n(.*)```", text, re.S)[1])
    assert document["indicators"] == whole.to_dict()["indicators"]
    levels = [each["level"] for each in document["indicators"].values()]
    assert levels == sorted(levels, key=["red", "amber", "green", "unknown"].index)
    (without_data,) = (line for line in text.splitlines() if line.startswith("- Without data"))
    assert all(name in without_data for name in names[1::4])


@pytest.mark.parametrize(
    "old",
    [
        OLD,
        OLD.replace("\n", "\r\n"),
        RELEASED,
        block(Health()),
        block(health("ab").as_unknown("The service has stopped.")),
        f"{BEGIN}\n{END}",
    ],
)
def test_a_whole_block_is_replaced_in_its_place(old):
    assert written(f"{MINE}{old}\n{MINE}") == f"{MINE}{NEW}\n{MINE}"


@pytest.mark.parametrize(
    "text",
    [f"{BEGIN}\n{MINE}", f"{MINE}{END}\n", f"{BEGIN}\n{MINE}{END}\n", f"{END}\n{BEGIN}\nx\n"],
)
def test_stranded_markers_cost_no_text(text):
    assert written(text) == f"{text}\n{NEW}\n"


@pytest.mark.parametrize("old", [OLD, RELEASED])
def test_a_block_cut_at_any_line_costs_no_text(old):
    rows = old.splitlines(keepends=True)
    for cut in {*range(1, 60), len(rows) - 2, len(rows) - 1} & {*range(len(rows))}:
        head, tail = "".join(rows[:cut]), "".join(rows[cut:])
        for text in (head + MINE, MINE + tail, head + MINE + tail):
            assert MINE in written(text) and NEW in written(text), (cut, text)
        assert written(head + MINE).count("## wirevet") == 1
