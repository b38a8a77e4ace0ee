"""One HTML file with its data, style and script inside. The script only ever sets text."""

import base64
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Any

from wirevet.contracts.catalog import Catalog
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.model.ending import Ending
from wirevet.model.errors import WirevetError
from wirevet.model.verdicts import Finding
from wirevet.studies.events.trials import LABEL, events_of, labelling_contract
from wirevet.studies.replay.matches import MAX_MATCHES, Match
from wirevet.studies.replay.verification import Paired, plain_number
from wirevet.text.quoting import excerpt

_MAX_SIDE, _MAX_TURN = 64, 10_000
_NUMBERS = {
    "x": "appliedX",
    "y": "appliedY",
    "safe": "rawSafeTiles",
    "flags": "flagCount",
    "falseFlags": "falseFlagCount",
    "scans": "scanCount",
    "scansLeft": "scansRemaining",
    "reading": "scanReading",
    "frontier": "frontierSize",
    "frontierConfidence": "meanFrontierConfidence",
    "pressure": "actionPressure",
    "confidence": "actionConfidence",
    "gradient": "actionGradientMagnitude",
}
_SETTINGS = {
    "mines": "mine_count",
    "sigma": "sigma",
    "noise": "sigma_noise",
    "dropout": "dropout_rate",
    "delay": "delay_steps",
}


def render(matches: Sequence[Match], catalog: Catalog) -> str:
    contract = labelling_contract(catalog)
    shown = [_match(each, contract) for each in matches[:MAX_MATCHES]]
    data = json.dumps({"matches": shown, "total": len(matches)}, separators=(",", ":"))
    page, style, script = (
        Path(__file__).with_name(f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    return Template(page).substitute(
        data=data.replace("<", "\\u003c"),
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
    )


def _hash(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _match(match: Match, contract: CompiledContract) -> dict[str, Any]:
    row, opening = match.own.row, match.own.trace.first
    # Without a size in the table, the opening tile is the centre.
    width, height = (
        int(row.get(side) or 2 * (plain_number(opening.get(key)) or 0) + 1)
        for side, key in (("width", "appliedX"), ("height", "appliedY"))
    )
    if not (0 < width <= _MAX_SIDE and 0 < height <= _MAX_SIDE):
        raise WirevetError(
            f"{excerpt(row['trial_id'])} has a board of {width} by {height}; "
            f"the page draws up to {_MAX_SIDE} by {_MAX_SIDE}"
        )
    settings = [
        f"{name} {row[key]:g}" for name, key in _SETTINGS.items() if row.get(key) is not None
    ]
    return {
        "role": match.role,
        "seed": excerpt(match.own.seed, 30),
        "cell": excerpt(
            row.get("label") or f"{opening.get('preset')}, {opening.get('sensorCell')}"
        ),
        "settings": ", ".join([f"{width} \N{MULTIPLICATION SIGN} {height}", *settings]),
        "width": width,
        "height": height,
        "delta": match.delta,
        "cellMean": match.cell_mean,
        "cellPairs": match.cell_pairs,
        "lanes": [_lane(match.own, contract), _lane(match.baseline, contract)],
    }


def _lane(trial: Paired, contract: CompiledContract) -> dict[str, Any]:
    session = Session(ContractSelector(contract), Options(all_verdicts=True))
    verdicts = session.check(session.read_messages(trial.trace.rows), 0.0)
    _, whole = session.finish(Ending(), 0.0)
    steps: list[dict[str, Any]] = []
    for raw, verdict in zip(trial.trace.rows, verdicts, strict=True):
        row, after = json.loads(raw), steps[-1]["turn"] if steps else 0
        stated = int(plain_number(row.get("turnAfter")) or 0)
        step = {name: plain_number(row.get(key)) for name, key in _NUMBERS.items()} | {
            "turn": stated if after < stated <= _MAX_TURN else after + 1,
            "action": excerpt(str(row.get("appliedActionType")), 20),
            "terminal": excerpt(str(row.get("terminalAfter")), 30),
            "events": events_of(verdict),
            "findings": [_finding(each) for each in verdict.findings if each.code != LABEL],
        }
        if row.get("illegalFallback") is True:  # the readings are those of the tile it attempted
            step |= dict.fromkeys(("pressure", "confidence", "gradient"))
        steps.append(step)
    steps[-1]["findings"] += map(_finding, whole.findings)
    return {
        "mode": excerpt(trial.mode, 60),
        "privileged": trial.is_privileged,
        "problems": list(map(_finding, trial.problems)),
        "steps": steps,
    }


def _finding(finding: Finding) -> dict[str, str]:
    return {"code": finding.code, "severity": finding.severity, "text": excerpt(finding.message)}
