import json
from collections import Counter

import pytest
from click.testing import CliRunner

import wirevet
from wirevet.cli.contract.import_tele import command
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.lint import lint

STAGES = ("BLENDING", "Any stage")


def imported(records, out, *arguments):
    arguments = [records, "--out", out, "--format", "json", *arguments]
    done = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert lint(Catalog([out])["tele"]) == []
    return json.loads(done.stdout)


def page(entry):
    def table(heading, **cells):
        rows = "".join(f"| **{key}** | {cell} |\n" for key, cell in cells.items() if cell)
        return f"## {heading}\n\n| Property | Value |\n|---|---|\n{rows}\n"

    rows = entry["thresholds"] or []
    first = "Context" if rows and rows[0]["level"].startswith(STAGES) else "Level"
    described = {key.title(): entry[key] for key in ("type", "units", "range", "default")}
    return (
        table("Identity", ID=entry["id"], Name=entry["name"])
        + table("Type and Format", **described)
        + table("Schema Location", Field=entry["schema_field"], Path=entry["schema_path"])
        + f"## Health Thresholds\n\n| {first} | Condition | Meaning |\n|---|---|---|\n"
        + "".join(f"| {x['level']} | {x['condition']} | {x['meaning']} |\n" for x in rows)
    )


@pytest.fixture
def catalogue(traffic, tmp_path):
    folder = tmp_path / "catalogue"
    folder.mkdir()
    for line in (traffic / "tele/catalogue.jsonl").read_text("utf-8").splitlines():
        entry = json.loads(line)
        (folder / entry["file"].rpartition("/")[2]).write_text(page(entry), "utf-8")
    return folder


def test_the_whole_catalogue_imports_and_most_rows_are_read(traffic, catalogue, tmp_path):
    log = traffic / "tele/events-generated-2026-06-21.jsonl"
    report = imported(catalogue, tmp_path / "out", "--sample", log, "--accept")
    assert (report["summary"]["records"], report["summary"]["rows"]) == (178, 492)
    assert report["summary"]["read"] >= 320
    checked = wirevet.check_stream(log, "tele", contracts=tmp_path / "out")
    assert "rule_error" not in {finding.code for finding in checked.all_findings}


def test_the_known_slips_in_the_records_are_listed(traffic, tmp_path):
    report = imported(traffic / "tele/records", tmp_path)
    assert len(report["records"]) == 22
    remarks = {(x["id"], y["kind"]): y["message"] for x in report["records"] for y in x["remarks"]}
    assert "left out" in remarks["TELE-142", "always_true"]
    assert remarks["TELE-610", "gap"] == "no row covers 0.3 <= success_rate <= 0.5"
    assert {("TELE-120", "flags_default"), ("TELE-659", "unread")} <= set(remarks)


def test_mapped_records_accept_the_real_logs(traffic, tmp_path):
    logs = sorted((traffic / "tele").glob("events-*.jsonl"))
    samples = [each for log in logs for each in ("--sample", log)]
    report = imported(traffic / "tele/records", tmp_path, *samples, "--accept")
    old_name = {"key": "TELE-110", "place": "PPO_UPDATE_COMPLETED:data.approx_kl"}
    assert any(old_name.items() <= each.items() for each in report["suggestions"])
    imported(traffic / "tele/records", tmp_path, "--map", "=".join(old_name.values()))

    codes, rejected = Counter(), []
    for log in logs:
        checked = wirevet.check_stream(log, contracts=tmp_path)
        assert checked.contract == "tele"
        codes.update(finding.code for finding in checked.all_findings)
        rejected += [(log.name, x.line) for x in checked.verdicts if x.status == "rejected"]
    assert rejected == [
        ("events-generated-2026-06-21.jsonl", 150)
    ]  # a stress case, with NaN for a KL
    assert codes["out_of_range"] and codes["advantage_skewness_undefined"]
    assert not codes["rule_error"]
