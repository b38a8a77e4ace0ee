"""The little that the store asks of a database, so that all its SQL is written once."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any, ClassVar

from wirevet.model.errors import WirevetError

Row = tuple[Any, ...]
Migrations = Sequence[Callable[["Database"], None]]

_FORMAT_1_LOST_AFTER_SECONDS = 30


class StoreError(WirevetError):
    """The store cannot be used, at least for now."""


class Database(ABC):
    """One connection, for one thread at a time. After any failure it connects afresh."""

    TYPES: ClassVar[dict[str, str]]
    FAILURES: ClassVar[tuple[type[Exception], ...]]

    def __init__(self, label: str, migrations: Migrations, *, create: bool) -> None:
        self.label = label
        """For people: it holds no password."""
        self.keeps_format = False
        """Whether an older store is migrated only in a transaction that is never committed."""
        self._migrations = migrations
        self._create = create
        self._connection: Any = None
        self._is_uncommitted = False

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        """A reader sees one moment. Writers take turns on SQLite, and overlap on PostgreSQL."""
        try:
            if self._connection is None:
                self._connection = self._connect()
                self._migrate()
            if self._is_uncommitted:
                yield
                return
            if self._begin(write=write) != len(self._migrations):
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
        self._is_uncommitted = False
        if connection is not None:
            with suppress(*self.FAILURES):
                connection.close()

    def value(self, sql: str, *parameters: Any) -> Any:
        """The first column of the first row, if there is one."""
        return next((row[0] for row in self.run(sql, *parameters)), None)

    def insert(self, table: str, rows: Sequence[Row], on_conflict: str = "") -> None:
        """`table` may list columns. No two of the rows may have the same key."""
        if rows:
            self.run_many(f"INSERT INTO {table} VALUES ({marks(rows[0])}) {on_conflict}", rows)

    @abstractmethod
    def run(self, sql: str, *parameters: Any) -> list[Row]:
        """`?` stands for a parameter."""

    @abstractmethod
    def change(self, sql: str, *parameters: Any) -> int:
        """Returns how many rows the statement changed."""

    @abstractmethod
    def run_many(self, sql: str, rows: Sequence[Row]) -> None: ...

    @abstractmethod
    def delete_sized(self, table: str, where: str, *parameters: Any) -> tuple[int, int]:
        """Returns how many rows went, and the sum of their `size`."""

    @abstractmethod
    def try_lock(self, *names: str) -> set[str]:
        """Takes those that no other writer holds, until the transaction ends. It never waits."""

    @abstractmethod
    def lock(self, name: str) -> None:
        """Waits for its holder. A service may not: the holder could be frozen."""

    @abstractmethod
    def continue_ids(self, table: str) -> None:
        """After rows were inserted with their own ids into a `{serial}` column."""

    @contextmanager
    def making_room(self) -> Iterator[None]:
        """For deleting rows whose space is about to be filled again."""
        yield

    def can_hold(self, text: str) -> bool:
        return True

    def _insert_in_groups(
        self, table: str, rows: Sequence[Row], on_conflict: str, size: int
    ) -> None:
        for start in range(0, len(rows), size):
            some = rows[start : start + size]
            values = ", ".join([f"({marks(rows[0])})"] * len(some))
            self.change(f"INSERT INTO {table} VALUES {values} {on_conflict}", *chain(*some))

    def _migrate(self) -> None:
        version = self._known_version()
        self._configure()
        if version == len(self._migrations):
            return
        if not self._create and self._has_older_service(version):
            raise self.error(
                "a service of an older wirevet is using it, or was in the last "
                f"{_FORMAT_1_LOST_AFTER_SECONDS} s; upgrade the service, or use its version"
            )
        self._begin_alone()
        for migrate in self._migrations[self._known_version() :]:  # a replica may have been faster
            if not (version := self._version()):
                self._prepare_empty()
            migrate(self)
            self._set_version(version + 1)
        if self.keeps_format:
            self._is_uncommitted = True
        else:
            self._commit()

    def _has_older_service(self, version: int) -> bool:
        """A migration would stop it for good, and one that is not committed would stall it."""
        seen_at = self.value("SELECT max(at) FROM replicas") if version == 1 else None
        return seen_at is not None and abs(time.time() - seen_at) < _FORMAT_1_LOST_AFTER_SECONDS

    def _known_version(self) -> int:
        version, newest = self._version(), len(self._migrations)
        if version > newest:
            raise self.error(f"its format {version} needs a newer wirevet; this one reads {newest}")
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
    def _begin(self, *, write: bool) -> int:
        """Returns the store's format, which cannot change under a writer."""

    @abstractmethod
    def _begin_alone(self) -> None:
        """Begins a transaction that excludes every other writer."""

    @abstractmethod
    def _version(self) -> int: ...

    @abstractmethod
    def _prepare_empty(self) -> None: ...

    @abstractmethod
    def _set_version(self, version: int) -> None: ...


def marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))
