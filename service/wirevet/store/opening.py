"""From what the user gave as `--store` to a database."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from wirevet.store.database import Database, StoreError
from wirevet.store.migrations import MIGRATIONS


def is_url(location: str) -> bool:
    return re.match(r"[A-Za-z][\w+]*://", location) is not None


def open_database(location: str, *, create: bool = False) -> Database:
    """Nothing is connected before the first transaction."""
    if not is_url(location):
        from wirevet.store.sqlite import Sqlite

        return Sqlite(Path(location), MIGRATIONS, create=create)
    if not location.startswith(("postgresql://", "postgres://")):
        raise StoreError("a store is the path of a SQLite file, or a postgresql:// URL")
    try:
        from wirevet.store.postgres import Postgres
    except ImportError:
        raise StoreError(
            'a PostgreSQL store needs the postgres extra: pip install "psycopg[binary]"'
        ) from None
    return Postgres(location, MIGRATIONS, create=create)


@contextmanager
def command_database(location: str, *, write: bool = False) -> Iterator[Database]:
    """Reading leaves an older store in its format: it may be the backup to go back to."""
    with closing(open_database(location)) as database:
        database.keeps_format = not write
        yield database
