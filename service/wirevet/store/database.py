"""The little that the store asks of a database, so that all its SQL is written once."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

from wirevet.model.errors import WirevetError
from wirevet.store.layout import MIGRATIONS

Row = tuple[Any, ...]


class StoreError(WirevetError):
    """The store cannot be used, at least for now."""


class Database(ABC):
    """One connection, for one thread at a time. After any failure it connects afresh."""

    TYPES: ClassVar[dict[str, str]]
    FAILURES: ClassVar[tuple[type[Exception], ...]]

    def __init__(self, label: str, *, create: bool) -> None:
        self.label = label
        """For people: it holds no password."""
        self._create = create
        self._connection: Any = None

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        """Writers take turns, across processes. A reader sees one moment."""
        try:
            if self._connection is None:
                self._connection = self._connect()
                self._migrate()
            self._begin(write=write)
            if self._version() != len(MIGRATIONS):
                raise self.error("another version of wirevet has changed its format")
            yield
            self._commit()
        except BaseException as error:
            self.close()
            if isinstance(error, (*self.FAILURES, OSError)):
                cause = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
                raise self.error(cause) from None
            raise

    def error(self, cause: str) -> StoreError:
        return StoreError(f"cannot use the store {self.label}: {cause}")

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(*self.FAILURES):
                connection.close()

    def value(self, sql: str, *parameters: Any) -> Any:
        """The first column of the first row, if there is one."""
        return next((row[0] for row in self.run(sql, *parameters)), None)

    @abstractmethod
    def run(self, sql: str, *parameters: Any) -> list[Row]:
        """`?` stands for a parameter."""

    @abstractmethod
    def run_many(self, sql: str, rows: Sequence[Row]) -> None: ...

    def _migrate(self) -> None:
        self._begin(write=False)
        version = self._known_version()
        self._commit()
        self._configure()
        if version == len(MIGRATIONS):
            return
        self._begin(write=True)
        for statements in MIGRATIONS[self._known_version() :]:  # a replica may have been faster
            if not self._version():
                self._prepare_empty()
            for statement in statements:
                self.run(statement.format(**self.TYPES))
            self._set_version(self._version() + 1)
        self._commit()

    def _known_version(self) -> int:
        version = self._version()
        if version > len(MIGRATIONS):
            raise self.error(
                f"its format {version} needs a newer wirevet; this one reads {len(MIGRATIONS)}"
            )
        if not version and not self._create:
            raise self.error("no service has written to it")
        return version

    def _commit(self) -> None:
        self.run("COMMIT")

    @abstractmethod
    def _connect(self) -> Any: ...

    @abstractmethod
    def _configure(self) -> None:
        """Called only once the store is known to be ours to change."""

    @abstractmethod
    def _begin(self, *, write: bool) -> None: ...

    @abstractmethod
    def _version(self) -> int: ...

    @abstractmethod
    def _prepare_empty(self) -> None: ...

    @abstractmethod
    def _set_version(self, version: int) -> None: ...


def is_url(location: str) -> bool:
    return re.match(r"[A-Za-z][\w+]*://", location) is not None


def open_database(location: str, *, create: bool = False) -> Database:
    """Nothing is connected before the first transaction."""
    if not is_url(location):
        from wirevet.store.sqlite import Sqlite

        return Sqlite(Path(location), create=create)
    if not location.startswith(("postgresql://", "postgres://")):
        raise StoreError("a store is the path of a SQLite file, or a postgresql:// URL")
    try:
        from wirevet.store.postgres import Postgres
    except ImportError:
        raise StoreError(
            'a PostgreSQL store needs the postgres extra: pip install ".[postgres]" '
            "in a clone of wirevet"
        ) from None
    return Postgres(location, create=create)
