"""Using what a release left on disk: its store, sink, spool, contracts and settings."""

import json
import os
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock

import wirevet
from released.recording import RELEASE, clock, readings
from support import WITH_HTTP, Service, run, run_json, run_jsonl
from wirevet_client import Client

REOPENED = 5
"""Minutes after the first write: inside its window, and late enough for its service to be lost."""

QUERIES = {
    "traffic": "SELECT * FROM traffic ORDER BY hour, source, contract, status",
    "findings": "SELECT * FROM findings ORDER BY hour, source, contract, code",
    "history": "SELECT * FROM history WHERE at < '2026-01-05T10:05' ORDER BY at, indicator, level",
    "quarantine": "SELECT * FROM quarantine ORDER BY id",
} | {
    view: f"SELECT * FROM {view} ORDER BY received_at, source, line"
    for view in ("solver_complete", "rewards", "orders", "shop_orders", "shop_scales")
}
CHECKED = {
    "orders.jsonl": None,
    "steady-orders.jsonl": "shop",
    "guessed-orders.jsonl": None,
    "log.txt": "shop.log",
    "scales.csv": None,
    "scales-headless.csv": "shop.scales",
    "solves.jsonl": "strict-solver",
    "agent.jsonl": "quiet-agent",
    "ovens.jsonl": "tele",
    "builds.jsonl": "builds",
}


def traffic(name):
    return Path("traffic", name).read_bytes()


@contextmanager
def serving(minutes, *arguments):
    with clock(minutes):
        service = Service(Path("service"), "--contracts", "contracts", *WITH_HTTP, *arguments)
    try:
        yield service
    finally:
        service.kill()


def send_batches(service):
    """Each has a batch id. Returns whether the store knew it."""
    with Client(service.address, source="solver-1") as client:
        by_grpc = client.validate_batch(traffic("solves.jsonl").splitlines(), batch_id="first")
    by_http = service.post(traffic("rewards.jsonl"), source="trainer", batch_id="second")
    return [by_grpc.duplicate, by_http.json["duplicate"]]


def restore(location):
    if "://" not in location:
        with closing(sqlite3.connect(location)) as connection:
            connection.executescript((RELEASE / "store.sqlite.sql").read_text())
        return
    import psycopg

    with psycopg.connect(location) as connection:
        connection.execute((RELEASE / "store.postgres.sql").read_text())


def store_rows(location):
    where = ("--store", location)
    with clock(REOPENED):
        rows = {
            name: run_json("query", sql, *where, "--contracts", "contracts")
            for name, sql in QUERIES.items()
        }
        return rows | {"records": run_jsonl("quarantine", "list", *where, "--limit", 100)}


def store_in_service(location):
    """Health as it was left, then with new messages added to it, then after a replay."""
    seen = {}
    with serving(REOPENED, "--store", location) as service, Client(service.address) as client:
        seen["health"] = readings(client.health())
        seen["duplicates"] = send_batches(service)
        history = client.history()["light_share"]
        seen["history"] = [
            {key: point[key] for key in ("at", "value", "level", "source", "samples")}
            for point in history
            if point["at"] < "2026-01-05T10:05"
        ]
        service.post(traffic("steady-orders.jsonl"), source="till-2")
        seen["health with more"] = readings(client.health())
    with clock(REOPENED):
        seen["replay"] = run_json(
            *("quarantine", "replay", "--store", location, "--contracts", "mended"),
            *("--contract", "shop.scales"),
        )
        sql = "SELECT source, line, scale, grams, steady FROM shop_scales ORDER BY source, line"
        seen["replayed rows"] = run_json("query", sql, "--store", location, "--contracts", "mended")
    return seen


def sinks():
    shutil.copytree(RELEASE / "sinks", ".", dirs_exist_ok=True)

    def doctor(sink, minutes):
        with clock(minutes):
            done = run("doctor", "--sink", sink, "--format", "json")
        return {"exit": done.returncode, **readings(json.loads(done.out))}

    seen = {"checked": doctor("checked.md", REOPENED), "served": doctor("served.md", REOPENED)}
    seen["served, expired"] = doctor("served.md", 120)["level"]
    with mock.patch.dict(os.environ, WIREVET_CONFIG="expecting.toml"):
        seen["an expected source is absent"] = doctor("checked.md", REOPENED)
    for sink in ("checked.md", "served.md"):
        with clock(REOPENED):
            run("check", "traffic/rewards.jsonl", "--sink", sink, "--source", "newcomer")
        seen[f"{sink} with another source"] = doctor(sink, REOPENED)
    text = Path("checked.md").read_text()
    seen["prose"] = [text.split("<!-- wirevet:begin")[0], text.split("wirevet:end -->")[1]]
    seen["blocks"] = text.count("<!-- wirevet:begin")
    return seen


def spool():
    """Delivered twice, since its batch ids must make it count once."""
    seen = {}
    with serving(REOPENED) as service:
        for delivery in ("first", "second"):
            shutil.copytree(RELEASE / "spool", delivery)
            with Client(service.address, spool=delivery) as client:
                seen[delivery] = [client.flush(timeout=30), client.stats.recovered]
            seen[f"left by the {delivery}"] = [each.name for each in Path(delivery).glob("*-*")]
        sql = "SELECT source, contract, status, count FROM traffic ORDER BY 1, 2, 3"
        seen["traffic"] = run_json("query", sql, "--store", service.store)
        sql = "SELECT hindsight_credit FROM rewards"
        seen["order"] = run_json("query", sql, "--store", service.store)
    return seen


def contracts():
    own_text = Path("contracts/shop.orders/contract.toml").read_text()
    own_text += Path("contracts/shop.base/contract.toml").read_text()

    def finding(each):
        # Only a contract's own templates are fixed, and order_refused quotes the engine.
        is_own = f'code = "{each.code}"' in own_text and not each.code.startswith("order_")
        return f"{each.severity} {each.code} at {each.path}" + f": {each.message}" * is_own

    def verdict(each):
        kept = {key: getattr(each, key) for key in ("status", "contract", "version", "values")}
        return kept | {"findings": sorted(map(finding, each.findings))}

    seen = {}
    for name, contract in CHECKED.items():
        report = wirevet.check_stream(Path("traffic", name), contract, contracts="contracts")
        seen[name] = {
            "verdicts": {f"line {each.line}": verdict(each) for each in report.verdicts},
            "findings": sorted(f"line {each.line}: {finding(each)}" for each in report.findings),
            "values": report.values,
            "passes": bool(report),
            "health": readings(report.health),
        }
    alone = traffic("orders.jsonl").splitlines()[3]
    seen["alone"] = verdict(wirevet.check(alone, "shop.orders", contracts="contracts"))
    return seen


def settings():
    """Every key is still known, and files and variables still take effect."""
    seen = {"every key": run("contract", "list", "--config", "every-key.toml").returncode}

    def check(*arguments, **variables):
        with mock.patch.dict(os.environ, variables):
            done = run("check", *arguments)
        report = json.loads(done.out)
        findings = sorted({f"{each['severity']} {each['code']}" for each in report["findings"]})
        return {"exit": done.returncode, "findings": findings, **readings(report["health"])}

    seen["file"] = check("traffic/solves.jsonl", WIREVET_CONFIG="overrides.toml")
    seen["variables"] = check(
        "traffic/more-orders.jsonl",
        WIREVET_CONTRACTS="contracts",
        WIREVET_FORMAT="json",
        WIREVET_SOURCE="from-variable",
    )
    return seen
