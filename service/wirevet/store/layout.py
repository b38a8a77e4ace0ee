"""The store's format. A release's migration never changes; a new format adds one.

Text from producers is kept as JSON in byte columns, since PostgreSQL's text cannot hold all of it.
In `batches`, `accepted` and `quarantine`, an id is the number of bytes that the table had taken in
up to that row, so the oldest rows beyond a size are those below an id.
"""

MIGRATIONS: list[tuple[str, ...]] = [
    (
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
    ),
]
