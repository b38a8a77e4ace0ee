"""The store as the schema `wirevet` of a PostgreSQL database."""

from collections.abc import Sequence
from typing import Any, ClassVar

import psycopg
from psycopg.conninfo import conninfo_to_dict

from wirevet.store.database import Database, Row, StoreError

_WRITERS_LOCK = int.from_bytes(b"wirevet")
# A database that vanishes without a word must show as lost within seconds.
_CONNECTION_DEFAULTS = {
    "application_name": "wirevet",
    "connect_timeout": 3,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 10_000,
}
_SESSION = (
    "SET search_path = wirevet",
    "SET lock_timeout = '15s'",
    "SET idle_in_transaction_session_timeout = '10s'",  # a frozen replica must not stop the others
    "SELECT set_config('synchronous_commit', 'on', false) "
    "WHERE current_setting('synchronous_commit') = 'off'",
)


class Postgres(Database):
    TYPES: ClassVar = {"int": "BIGINT", "float": "DOUBLE PRECISION", "bytes": "BYTEA"}
    FAILURES = (psycopg.Error,)

    def __init__(self, url: str, *, create: bool) -> None:
        try:
            self._settings: dict[str, Any] = _CONNECTION_DEFAULTS | conninfo_to_dict(url)
        except psycopg.Error:  # its message may quote the password
            raise StoreError("the store's postgresql:// URL is malformed") from None
        host, port, name = (self._settings.get(key, "") for key in ("host", "port", "dbname"))
        super().__init__(f"postgresql://{host}{':' * bool(port)}{port}/{name}", create=create)
        self._has_layout = False

    def run(self, sql: str, *parameters: object) -> list[Row]:
        cursor = self._connection.execute(sql.replace("?", "%s"), parameters or None)
        return list(cursor) if cursor.description else []

    def run_many(self, sql: str, rows: Sequence[Row]) -> None:
        if rows:
            self._connection.cursor().executemany(sql.replace("?", "%s"), rows)

    def _connect(self) -> psycopg.Connection[Any]:
        self._has_layout = False
        return psycopg.connect(autocommit=True, **self._settings)

    def _configure(self) -> None:
        self.run("; ".join(_SESSION))

    def _begin(self, *, write: bool) -> None:
        if write:
            self.run("BEGIN ISOLATION LEVEL READ COMMITTED")
            self.run(f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})")
        else:
            self.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def _version(self) -> int:
        # Not to_regclass, whose cache may not yet show what another replica has just made.
        self._has_layout = self._has_layout or bool(
            self.run(
                "SELECT 1 FROM pg_tables WHERE (schemaname, tablename) = ('wirevet', 'format')"
            )
        )
        return int(self.value("SELECT version FROM wirevet.format")) if self._has_layout else 0

    def _prepare_empty(self) -> None:
        if not self.run("SELECT 1 FROM pg_namespace WHERE nspname = 'wirevet'"):
            self.run("CREATE SCHEMA wirevet")
        self.run("CREATE TABLE wirevet.format AS SELECT 0 AS version")

    def _set_version(self, version: int) -> None:
        self.run("UPDATE wirevet.format SET version = ?", version)
