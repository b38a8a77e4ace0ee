import json

import wirevet
from wirevet.authoring.infer.starter import starter
from wirevet.authoring.infer.survey import Survey
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.lint import lint


def test_every_recording_gives_a_contract_that_accepts_it_and_misses_no_lost_field(
    traffic, tmp_path
):
    recordings = sorted(traffic.rglob("*.jsonl"))
    assert recordings
    for number, path in enumerate(recordings):
        survey, folder = Survey(), tmp_path / str(number)
        survey.read(path.name, [path.read_bytes()], 1 << 22)
        folder.mkdir()
        for name, text in starter(survey, "mine").files.items():
            (folder / name).write_text(text, "utf-8")
        assert lint(Catalog([folder])["mine"]) == [], path
        for asked in ("mine", None):
            report = wirevet.check_stream(path, asked, contracts=folder)
            assert (report.contract, report.counts.accepted) == ("mine", survey.messages), path
            assert len(report.all_findings) == survey.skipped, path

        text = path.read_bytes().split(b"\n")
        messages = [json.loads(text[v.line - 1]) for v in report.verdicts if v.status == "accepted"]
        for key in set(messages[0]).intersection(*messages):
            broken = {name: value for name, value in messages[0].items() if name != key}
            verdict = wirevet.check(broken, "mine", contracts=folder)
            assert verdict.status == "rejected", (path, key)
            assert f"/{key}" in [each.path for each in verdict.findings], (path, key)
