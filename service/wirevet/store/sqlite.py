"""The store as a SQLite file."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

from wirevet.store.database import Database, Migrations, Row

_APPLICATION_ID = int.from_bytes(b"wvet")
_BUSY_SECONDS = 5
_MIGRATION_SECONDS = 300
_WAL_BYTES = 2 * 1024 * 1024
_ROWS_A_STATEMENT = 16  # a fixed number, since each cached statement holds on to its last rows


class Sqlite(Database):
    """Each row that is fetched, and each statement, waits for the GIL anew, so use few of them."""

    TYPES: ClassVar = {
        "int": "INTEGER",
        "float": "REAL",
        "bytes": "BLOB",
        "serial": "INTEGER PRIMARY KEY AUTOINCREMENT",
    }
    FAILURES = (sqlite3.Error,)

    def __init__(self, path: Path, migrations: Migrations, *, create: bool) -> None:
        super().__init__(str(path), migrations, create=create)
        self._path = path.absolute()
        self._inode = 0

    def run(self, sql: str, *parameters: object) -> list[Row]:
        return list(self._connection.execute(sql, parameters))

    def run_many(self, sql: str, rows: Sequence[Row]) -> None:
        self._connection.executemany(sql, rows)

    def change(self, sql: str, *parameters: object) -> int:
        return int(self._connection.execute(sql, parameters).rowcount)

    def insert(self, table: str, rows: Sequence[Row], on_conflict: str = "") -> None:
        grouped = len(rows) - len(rows) % _ROWS_A_STATEMENT
        self._insert_in_groups(table, rows[:grouped], on_conflict, _ROWS_A_STATEMENT)
        super().insert(table, rows[grouped:], on_conflict)

    def delete_sized(self, table: str, where: str, *parameters: object) -> tuple[int, int]:
        sql = f"SELECT sum(size) FROM {table} WHERE {where}"
        size = self.value(sql, *parameters) or 0
        return self.change(f"DELETE FROM {table} WHERE {where}", *parameters), size

    @contextmanager
    def making_room(self) -> Iterator[None]:
        """Some builds overwrite what is deleted, which costs as much as writing it did."""
        usual = ("OFF", "ON", "FAST")[self.value("PRAGMA secure_delete")]
        self.run("PRAGMA secure_delete = OFF")
        yield
        self.run(f"PRAGMA secure_delete = {usual}")  # a failure closes the connection

    def try_lock(self, *names: str) -> set[str]:
        return set(names)  # a writer has the whole file to itself

    def lock(self, name: str) -> None:
        pass

    def continue_ids(self, table: str) -> None:
        pass  # AUTOINCREMENT does

    def _connect(self) -> sqlite3.Connection:
        if not self._path.exists():
            if not self._create:
                raise self.error("there is no such file; name the service's with --store")
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.touch(0o600)  # it will hold producers' messages
        self._inode = self._path.stat().st_ino
        return sqlite3.connect(
            self._path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )

    def _configure(self) -> None:
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self.run("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:  # this pragma does not wait for a lock
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        self.run("PRAGMA synchronous = FULL")
        self.run(f"PRAGMA journal_size_limit = {_WAL_BYTES}")
        self.run(f"PRAGMA wal_autocheckpoint = {_WAL_BYTES // 4096}")

    def _begin(self, *, write: bool) -> int:
        self.run("BEGIN IMMEDIATE" if write else "BEGIN")
        return int(self.value("PRAGMA user_version"))

    def _begin_alone(self) -> None:
        self.run(f"PRAGMA busy_timeout = {_MIGRATION_SECONDS * 1000}")  # another may be migrating
        self._begin(write=True)
        self.run(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")

    def _commit(self) -> None:
        # SQLite would go on writing to a deleted file, and all of it would be lost.
        if not self._path.exists() or self._path.stat().st_ino != self._inode:
            raise self.error("its file was removed or replaced")
        super()._commit()

    def _version(self) -> int:
        [(owner, version, tables)] = self.run(  # at one moment: another process may be creating it
            """SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
               FROM pragma_application_id, pragma_user_version"""
        )
        if owner != _APPLICATION_ID and (version or tables):
            raise self.error("it is another program's database")
        return int(version)

    def _prepare_empty(self) -> None:
        self.run(f"PRAGMA application_id = {_APPLICATION_ID}")

    def _set_version(self, version: int) -> None:
        self.run(f"PRAGMA user_version = {version}")
