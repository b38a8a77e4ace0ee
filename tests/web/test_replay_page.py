"""The page of `wirevet study replay --html`, in Chromium."""

import copy
from functools import cache
from pathlib import Path

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from mines_support import Cell, Trial, write_outcomes
from support import lines
from wirevet import WirevetError
from wirevet.cli.study.replay import command

MODE, BASELINE = "sundog_controller", "naive_pressure"
HOSTILE = "</script><img src=x onerror=document.title=1><!-- $data"

expect.set_options(timeout=30_000)


@cache
def pairs():
    """Matched trials of one cell, from the mode's worst seed to its best."""
    cell = Cell(mines=13, noise=0.5, dropout=0.2)
    return sorted(((Trial(cell, MODE, n), Trial(cell, BASELINE, n)) for n in range(6)), key=delta)


def delta(pair):
    own, other = (each.outcome()["budget_adjusted_safe_tiles"] for each in pair)
    return own - other


def files(name, chosen, change=lambda rows, outcomes: None):
    rows = copy.deepcopy([row for pair in chosen for trial in pair for row in trial.trace])
    outcomes = [trial.outcome() for pair in chosen for trial in pair]
    change(rows, outcomes)
    Path(f"{name}.jsonl").write_bytes(lines(*rows))
    write_outcomes(Path(f"{name}.csv"), outcomes)
    return f"{name}.jsonl", f"{name}.csv"


def replay(*arguments):
    arguments = [*arguments, "--html", "page.html"]
    return CliRunner().invoke(command, arguments, catch_exceptions=False, standalone_mode=False)


@pytest.fixture
def visit(browser):
    page, complaints, requests = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    url = Path("page.html").resolve().as_uri()

    def open_page(*arguments):
        page.clock.install()
        page.exit_code = replay(*arguments).return_value
        page.goto(url)
        page.clock.pause_at("2100-01-01")
        return page

    yield open_page
    page.close()
    assert (complaints, requests) == ([], [url])


def test_the_failure_comes_first_whatever_the_order_of_the_files(visit):
    worst, best = pairs()[0], pairs()[-1]
    page = visit(*files("good", pairs()[3:]), *files("bad", pairs()[:3]))
    headline = page.locator("h2")
    expect(headline).to_contain_text(f"The failure: {MODE} trails {BASELINE} by {-delta(worst)} ")
    expect(page.locator("#context")).to_contain_text(f"Seed {worst[0].seed},")
    expect(page.get_by_role("note")).to_be_hidden()
    left, right = (each.bounding_box() for each in page.locator(".board").all())
    assert (left["y"], left["x"] + left["width"] < right["x"]) == (right["y"], True)
    page.keyboard.press("n")
    expect(headline).to_contain_text(f"The success: {MODE} leads {BASELINE} by {delta(best)} ")
    page.get_by_role("button", name="The failure").click()
    expect(headline).to_contain_text("The failure")
    expect(page.get_by_role("option")).to_have_count(6)


def test_the_boards_and_counters_are_those_of_the_traces(visit):
    best = pairs()[-1]
    page = visit(*files("t", pairs()), "--seed", str(best[0].seed))
    expect(page.get_by_role("note")).to_contain_text("no failure to show")
    page.keyboard.press("End")
    assert best[0].outcome()["scan_count"] > 0 < best[0].outcome()["false_flag_count"]
    for trial, lane in zip(best, page.locator(".lane").all(), strict=True):
        tiles = lane.locator(".tile").evaluate_all(
            "all => all.map(x => [x.className, x.innerText])"
        )
        for action, kind in (("reveal", "revealed"), ("flag", "flagged"), ("scan", "scanned")):
            assert {index for index, (name, _) in enumerate(tiles) if kind in name} == {
                row["appliedIndex"] for row in trial.trace if row["appliedActionType"] == action
            }
        for row in trial.trace:
            if row["appliedActionType"] == "reveal" and row["actionPressure"] is not None:
                shown = float(tiles[row["appliedIndex"]][1].split()[0])
                assert shown == pytest.approx(row["actionPressure"], abs=0.0051)
        columns = "raw_safe_tiles budget_adjusted_safe_tiles flag_count false_flag_count scan_count"
        outcome = trial.outcome()
        assert lane.locator("dd").all_inner_texts()[:5] == [
            str(outcome[x]) for x in columns.split()
        ]
        expect(lane.locator(".mine")).to_have_count(int(outcome["mine_triggered"]))
        expect(lane.locator(".false-flag")).to_have_count(outcome["false_flag_count"])
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_it_plays_pauses_and_steps_by_key_and_by_button(visit):
    page = visit(*files("t", pairs()[-1:]))
    turn, last = page.locator("#turn"), max(len(each.trace) for each in pairs()[-1])

    def after(keys, milliseconds=0):
        for key in keys.split():
            page.keyboard.press(key)
        page.clock.run_for(milliseconds)
        return int(turn.inner_text().split()[1])

    assert after("ArrowLeft", 5000) == 1
    assert after("ArrowRight ArrowRight ArrowLeft") == 2
    assert after("Space", 1300) == 4
    assert after("Space", 5000) == 4
    page.get_by_role("button", name="Step").click()
    assert after("Space", 700) == 6
    page.get_by_role("button", name="Pause").click()
    assert after("", 5000) == 6
    assert after("End ArrowLeft Space", 5000) == last
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    page.get_by_role("slider").fill("3")
    assert (after("ArrowRight"), after("Home")) == (4, 1)


def test_findings_show_at_their_turn_and_text_stays_text(visit):
    def spoil(rows, outcomes):
        rows[3]["flagCount"] += 5
        rows[6] |= {"appliedX": HOSTILE, "rawSafeTiles": [1], "appliedActionType": HOSTILE}
        for each in outcomes:
            each["label"] = HOSTILE

    page = visit(*files("t", pairs()[-1:], spoil))
    found = page.locator(".lane").first.locator(".findings li")
    expect(found.filter(has_text="Turn")).to_have_count(0)
    expect(found.filter(has_text="Trial: error mismatch: action_trace_hash")).to_have_count(1)
    page.keyboard.press("f")
    expect(page.locator("#turn")).to_contain_text("Turn 4 of")
    expect(found.first).to_contain_text("Turn 4: error mines_counter: flagCount goes from")
    page.keyboard.press("f")
    expect(found.first).to_contain_text("Turn 7: error")
    expect(page.locator("#context")).to_contain_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)
    assert (page.exit_code, page.title()) == (1, "Pressure Mines replay")


def test_trials_on_other_boards_are_never_shown_side_by_side():
    def other_board(rows, outcomes):
        outcomes[1]["mine_count"] += 1

    with pytest.raises(WirevetError, match=f'no trial shares its cell and seed with "{BASELINE}"'):
        replay(*files("t", pairs()[:1], other_board))
    assert not Path("page.html").exists()
