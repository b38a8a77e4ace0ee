"""Record what the installed wirevet writes and answers. Run it with a release's own Python:

    COLD_START=1 PYTHONPATH=tests RELEASE/.venv/bin/python -m released.record

Never run it to make a failing test pass: that would record the break.
"""

import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import chdir, closing, contextmanager
from pathlib import Path

from postgres_cluster import Cluster
from released import names, outputs, stored
from released.recording import RELEASE, clock, enter_project
from released.stored import send_batches, serving, traffic
from support import eventually, run
from wirevet_client import Client


@contextmanager
def project():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        enter_project()
        yield


def write_contracts():
    with chdir(RELEASE / "project"):
        common = ("--force", "--out")
        infer = ("infer", "traffic/builds-sample.jsonl", "--name", "builds")
        tele = ("import-tele", "tele", "--sample", "traffic/ovens.jsonl", "--accept")
        assert run("contract", *infer, *common, "contracts/builds").returncode == 0
        assert run("contract", *tele, *common, "contracts/tele").returncode == 0


def fill_store(location):
    """A service that stops cleanly, and two minutes later one that is killed in mid-stream."""
    with serving(0, "--store", location) as service:
        send_batches(service)
        service.post(traffic("orders.jsonl"), source="till-1")
        service.post(traffic("steady-orders.jsonl"), source="till-2")
        service.post(traffic("scales.csv"), source="scales")
        service.post(traffic("agent.jsonl"), source="agent")
        service.post(b"", source="silent")
        with Client(service.address, source="trainer-\u00e9") as client:
            client.validate_batch(traffic("broken.jsonl").splitlines())
        service.stop()
    sink = ("--sink", "served.md", "--sink-expiry", 3600)
    with (
        serving(2, "--store", location, *sink) as service,
        Client(service.address, source="till-2") as client,
    ):
        client.validate_batch(traffic("more-orders.jsonl").splitlines())
        with client.stream("llm.mind-gemini") as stream:
            stream.write(traffic("agent.jsonl"))
            stream.end(exit_code=1, first_chunk_seconds=2.5, duration_seconds=40)
        still_open = client.stream("shop.orders")
        still_open.write(traffic("more-orders.jsonl"))
        still_open.stall(9)
        eventually(
            lambda: service.published()["indicators"]["stalls"]["sources"]["till-2"]["value"]
        )
        eventually(lambda: client.history()["light_share"][-1]["at"] > "2026-01-05T10:02")
        service.kill()


def write_stores(cluster):
    with project():
        fill_store("store.db")
        with closing(sqlite3.connect("store.db")) as connection:
            marks = [
                f"PRAGMA {name} = {connection.execute(f'PRAGMA {name}').fetchone()[0]};"
                for name in ("auto_vacuum", "application_id", "user_version")
            ]
            dump = "\n".join([*marks, *connection.iterdump(), ""])
        (RELEASE / "store.sqlite.sql").write_text(dump)
        keep_sink("served")
    with project():
        fill_store(url := cluster.new_database())
        command = [cluster.programs() / "pg_dump", "--schema=wirevet", "--inserts", "--no-owner"]
        dump = subprocess.check_output([*command, url], text=True)
        # Without comments, and the settings and psql commands that only some versions know.
        dump = re.sub(r"^(--.*|\\.*|SET .*|)\n", "", dump, flags=re.MULTILINE)
        (RELEASE / "store.postgres.sql").write_text(dump)


def keep_sink(name):
    (RELEASE / "sinks").mkdir(exist_ok=True)
    shutil.copy(f"{name}.md", RELEASE / "sinks")
    state = Path(f"{name}.wirevet.json").read_text()
    state = state.replace(f'"host": "{os.uname().nodename}"', '"host": "another-machine"')
    (RELEASE / "sinks" / f"{name}.wirevet.json").write_text(state)


def write_sink():
    with project(), clock(0):
        Path("checked.md").write_text("# Health\n\nOur own notes, above.\n")
        for file, source in [("solves", "solver"), ("agent", "agent"), ("orders", "till")]:
            arguments = ("--contracts", "contracts", "--sink", "checked.md", "--source", source)
            run("check", f"traffic/{file}.jsonl", *arguments)
        with Path("checked.md").open("a") as sink:
            sink.write("\nAnd below.\n")
        keep_sink("checked")


def write_spool():
    shutil.rmtree(RELEASE / "spool", ignore_errors=True)
    with project(), socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{refusing.getsockname()[1]}"
        for source, file in [("a", "rewards"), ("b", "solves"), ("a", "broken")]:
            with Client(address, source=source, spool=RELEASE / "spool") as client:
                for line in traffic(f"{file}.jsonl").splitlines():
                    client.post(line)


def laid_out(value, margin=""):
    """JSON with a row, a verdict or an indicator on each line."""
    members = value.values() if isinstance(value, dict) else value
    text = json.dumps(value)
    if not isinstance(value, dict | list) or len(text) < 300:
        return text
    if not any(isinstance(each, dict | list) for each in members):
        return text
    keys = [f"{json.dumps(key)}: " for key in value] if text[0] == "{" else [""] * len(value)
    inner = margin + " "
    rows = (inner + key + laid_out(each, inner) for key, each in zip(keys, members, strict=True))
    return f"{text[0]}\n" + ",\n".join(rows) + f"\n{margin}{text[-1]}"


def expect(name, observe, *arguments):
    with project():
        seen = observe(*arguments)
        text = laid_out(seen) if name.endswith(".json") else "\n".join(sorted(set(seen)))
    (RELEASE / "expected").mkdir(exist_ok=True)
    (RELEASE / "expected" / name).write_text(text + "\n")


def in_restored(observe, location):
    stored.restore(location)
    return observe(location)


def main():
    write_contracts()
    write_sink()
    write_spool()
    with Cluster() as cluster:
        write_stores(cluster)
        for kind, new in [("sqlite", lambda: "store.db"), ("postgres", cluster.new_database)]:
            expect(f"{kind}-rows.json", in_restored, stored.store_rows, new())
            expect(f"{kind}-service.json", in_restored, stored.store_in_service, new())
    for observe in (
        names.signatures,
        stored.sinks,
        stored.spool,
        stored.contracts,
        stored.settings,
    ):
        expect(f"{observe.__name__}.json", observe)
    for observe in (
        *(names.python_names, names.typescript_exports, names.commands, names.built_in_contracts),
        *(outputs.local_commands, outputs.service),
    ):
        expect(f"{observe.__name__}.txt", observe)


if __name__ == "__main__":
    main()
