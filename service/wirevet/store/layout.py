"""The store's tables. A released format never changes; the next one is a new list.

Until a format is released, add tables to its list. `{int}`, `{float}`, `{bytes}` and `{serial}`
stand for each database's own types. Text from producers is kept as JSON in byte columns, since
PostgreSQL's text cannot hold all of it.

A table that several replicas write must not make one wait for another. Either its rows are only
inserted, or its key holds the replica's name, or it is changed under `Database.try_lock`.
"""

FORMAT_1 = (
    "CREATE TABLE counters (name TEXT PRIMARY KEY, value {int} NOT NULL)",
    "CREATE TABLE replicas (name TEXT PRIMARY KEY, at {float} NOT NULL)",
    "CREATE TABLE sources (source TEXT PRIMARY KEY, revision {int} NOT NULL)",
    """CREATE TABLE health (
        source TEXT, part TEXT, body {bytes} NOT NULL, PRIMARY KEY (source, part))""",
    """CREATE TABLE batches (
        id {int} PRIMARY KEY, at {float} NOT NULL, digest {bytes} NOT NULL UNIQUE)""",
    """CREATE TABLE accepted (
        id {int} PRIMARY KEY, at {float} NOT NULL, source TEXT NOT NULL,
        contract TEXT NOT NULL, names {bytes} NOT NULL, body {bytes} NOT NULL)""",
    """CREATE TABLE quarantine (
        id {int} PRIMARY KEY, at {float} NOT NULL, source TEXT NOT NULL,
        contract TEXT NOT NULL, verdict {bytes} NOT NULL, body {bytes})""",
    """CREATE TABLE tallies (
        hour {int}, source TEXT, contract TEXT, what TEXT, count {int} NOT NULL,
        at {float} NOT NULL, example {bytes}, PRIMARY KEY (hour, source, contract, what))""",
    """CREATE TABLE history (
        minute {int}, indicator TEXT, level TEXT, at {float} NOT NULL, source TEXT NOT NULL,
        body {bytes} NOT NULL, PRIMARY KEY (minute, indicator, level))""",
)

# Of format 1 only `counters` stays: when the store was created, and its random identity.
FORMAT_2 = (
    # Health: see shares.py.
    """CREATE TABLE writers (
        name TEXT PRIMARY KEY, revision {int} NOT NULL, has_left {int} NOT NULL)""",
    """CREATE TABLE shares (
        writer TEXT, source TEXT, revision {int} NOT NULL, body {bytes} NOT NULL,
        PRIMARY KEY (writer, source))""",
    """CREATE TABLE share_parts (
        writer TEXT, source TEXT, part TEXT, revision {int} NOT NULL, body {bytes} NOT NULL,
        PRIMARY KEY (writer, source, part))""",
    # What makes a retry count once: see receipts.py.
    """CREATE TABLE receipts (
        id {bytes} PRIMARY KEY, at {float} NOT NULL, source TEXT NOT NULL, size {int} NOT NULL,
        progress {bytes})""",
    "CREATE INDEX receipts_by_source ON receipts (source, at)",
    # Messages: see rows.py. An id only names a row; on PostgreSQL ids commit out of order.
    """CREATE TABLE accepted (
        id {serial}, at {float} NOT NULL, source TEXT NOT NULL, size {int} NOT NULL,
        contract TEXT NOT NULL, release TEXT NOT NULL DEFAULT '', names {bytes} NOT NULL,
        body {bytes} NOT NULL)""",
    "CREATE INDEX accepted_by_source ON accepted (source, at, id)",
    "CREATE INDEX accepted_by_contract ON accepted (contract, at, id)",
    "CREATE TABLE value_names (contract TEXT NOT NULL, names {bytes} NOT NULL)",
    """CREATE TABLE quarantine (
        id {serial}, at {float} NOT NULL, source TEXT NOT NULL, size {int} NOT NULL,
        contract TEXT NOT NULL, release TEXT NOT NULL DEFAULT '', verdict {bytes} NOT NULL,
        body {bytes})""",
    "CREATE INDEX quarantine_by_source ON quarantine (source, at, id)",
    "CREATE INDEX quarantine_by_time ON quarantine (at, id)",
    # Each replica counts in rows of its own, so readers sum them. Version 0 is none.
    """CREATE TABLE tallies (
        hour {int}, source TEXT, contract TEXT, what TEXT, path {bytes}, version {int},
        release TEXT, replica TEXT, count {int} NOT NULL, at {float} NOT NULL, example {bytes},
        PRIMARY KEY (hour, source, contract, what, path, version, release, replica))""",
    # See history.py.
    """CREATE TABLE history (
        minute {int}, indicator TEXT, level TEXT, replica TEXT, at {float} NOT NULL,
        source TEXT NOT NULL, body {bytes} NOT NULL,
        PRIMARY KEY (minute, indicator, level, replica))""",
    """CREATE TABLE source_history (
        minute {int}, source TEXT, replica TEXT, at {float} NOT NULL, body {bytes} NOT NULL,
        PRIMARY KEY (minute, source, replica))""",
    "CREATE INDEX source_history_by_source ON source_history (source, minute)",
    # See drift.py.
    """CREATE TABLE drift (
        source TEXT, contract TEXT, revision {int} NOT NULL, at {float} NOT NULL,
        status {bytes} NOT NULL, body {bytes} NOT NULL, PRIMARY KEY (source, contract))""",
    # The room that each source takes: see retention.py.
    "CREATE TABLE growth (id {serial}, body {bytes} NOT NULL)",
    """CREATE TABLE usage (
        kind TEXT, source TEXT, size {int} NOT NULL, PRIMARY KEY (kind, source))""",
    "CREATE TABLE probes (replica TEXT NOT NULL, body {bytes} NOT NULL)",
    # See incidents.py, mutes.py and outbox.py.
    """CREATE TABLE incidents (
        id TEXT PRIMARY KEY, source {bytes} NOT NULL, indicator {bytes} NOT NULL,
        closed_at {float}, revision {int} NOT NULL, body {bytes} NOT NULL)""",
    "CREATE INDEX incidents_by_end ON incidents (closed_at)",
    """CREATE TABLE mutes (
        id TEXT PRIMARY KEY, expires_at {float} NOT NULL, body {bytes} NOT NULL)""",
    """CREATE TABLE outbox (
        id {serial}, receiver TEXT NOT NULL, incident TEXT NOT NULL, at {float} NOT NULL,
        body {bytes} NOT NULL, due_at {float} NOT NULL DEFAULT 0, mute TEXT NOT NULL DEFAULT '',
        failures {int} NOT NULL DEFAULT 0, failing_since {float}, error {bytes})""",
    "CREATE INDEX outbox_by_incident ON outbox (receiver, incident, id)",
    "CREATE INDEX outbox_by_turn ON outbox (receiver, due_at, id)",
)

SOURCE_TABLES = ("tallies", "history", "source_history", "drift")
"""Tables with a column `source`, whose rows go when it is forgotten, besides those that
`retention.py` and `shares.py` manage."""
