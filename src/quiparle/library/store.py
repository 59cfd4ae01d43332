"""The library's file: where it is, and transactions on it.

Each transaction has a connection of its own, so any number of threads and processes may share a library.
The journal is SQLite's rollback journal. Unlike a write-ahead log, it works on network disks and in
read-only folders, and holds nothing once a transaction has ended.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from quiparle.core import StrPath
from quiparle.core.errors import LibraryError, UsageError

Database = sqlite3.Connection

VERSION = 1
APPLICATION_ID = int.from_bytes(b"QuiP")
PATIENCE = 600.0
"""Seconds to wait for another process to finish with the library."""

_SCHEMA = Path(__file__).with_name("schema.sql")
_CAUSES = {
    sqlite3.SQLITE_NOTADB: "is not a quiparle library; choose another file with --library",
    sqlite3.SQLITE_CORRUPT: "is damaged; restore it from a backup, or choose another file with --library",
    sqlite3.SQLITE_FULL: "cannot grow, as its disk is full; make room and run the command again",
    sqlite3.SQLITE_IOERR: "cannot be read or written; check its disk for room, and run the command again",
    sqlite3.SQLITE_READONLY: "is read-only, or its folder is; choose another file with --library",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check its permissions and its folder's",
    sqlite3.SQLITE_BUSY: "is kept locked by another program; close that and run the command again",
}


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _patiently(db: Database, statement: str) -> sqlite3.Cursor:
    """SQLite's own wait for a lock is deaf to Ctrl-C, so it is kept short and repeated."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return db.execute(statement)
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise


def _lay_out(db: Database) -> None:
    statement = ""  # executescript would end the transaction
    for line in _SCHEMA.read_text("utf-8").splitlines(keepends=True):
        if sqlite3.complete_statement(statement := statement + line):
            db.execute(statement)
            statement = ""
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {VERSION}")


def page(limit: int | None, offset: int) -> slice:
    if not (0 <= offset < 2**60 and 0 <= (limit or 0) < 2**60):
        raise UsageError(f"a limit and an offset are counts from 0, not {limit} and {offset}")
    return slice(offset, None if limit is None else offset + limit)


class Store:
    def __init__(self, path: StrPath | None = None) -> None:
        if not (chosen := path or os.environ.get("QUIPARLE_LIBRARY")):
            import platformdirs

            chosen = platformdirs.user_data_path("quiparle", appauthor=False) / "library.db"
        self.path = Path(chosen).expanduser().absolute()

    def _refusal(self, cause: str) -> LibraryError:
        return LibraryError(f"the library {self.path} {cause}")

    def _exists(self) -> bool:
        try:
            if self.path.is_dir():
                raise self._refusal(f"is a folder; name a file, such as {self.path / 'library.db'}")
            return self.path.exists()
        except OSError:
            raise self._refusal(_CAUSES[sqlite3.SQLITE_CANTOPEN]) from None

    def _create(self) -> None:
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self.path.resolve().touch(mode=0o600, exist_ok=False)
        except OSError as error:
            raise self._refusal(f"cannot be made: {error.strerror}; choose a place with --library") from None

    @contextmanager
    def _connected(self, *, on_disk: bool) -> Iterator[Database]:
        address = f"{self.path.as_uri()}?mode=rw" if on_disk else ":memory:"
        try:
            with closing(sqlite3.connect(address, timeout=0.1, isolation_level=None, uri=True)) as db:
                db.execute("PRAGMA foreign_keys = ON")
                db.execute("PRAGMA secure_delete = ON")
                yield db
        except sqlite3.Error as error:
            if _code(error) not in _CAUSES:
                raise
            raise self._refusal(_CAUSES[_code(error)]) from None

    def _is_blank(self, db: Database) -> bool:
        """Raises on anything but a library of this version, or a file with nothing in it."""
        application = _patiently(db, "PRAGMA application_id").fetchone()[0]
        if application != APPLICATION_ID:
            if application or db.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise self._refusal(_CAUSES[sqlite3.SQLITE_NOTADB])
            return True
        if db.execute("PRAGMA user_version").fetchone()[0] > VERSION:
            raise self._refusal("was made by a newer quiparle, and is left as it is; upgrade to use it")
        return False

    @contextmanager
    def _transaction(self, begin: str, *, create: bool) -> Iterator[Database]:
        if create and not self._exists():
            self._create()
        if self._exists():
            with self._connected(on_disk=True) as db:
                _patiently(db, begin)
                blank = self._is_blank(db)
                if blank and create:
                    with suppress(OSError):  # somebody else may have made the file
                        self.path.chmod(0o600)
                    _lay_out(db)
                if create or not blank:
                    yield db
                    _patiently(db, "COMMIT")
                    return
        with self._connected(on_disk=False) as db:
            _lay_out(db)
            yield db

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """One consistent view. A library that does not exist reads as an empty one, and is not made."""
        with self._transaction("BEGIN", create=False) as db:
            yield db

    @contextmanager
    def writing(self, *, create: bool = False) -> Iterator[Database]:
        """All of the changes or none. Only what adds to an empty library needs to `create` it."""
        with self._transaction("BEGIN IMMEDIATE", create=create) as db:
            yield db

    def scrub(self) -> None:
        """Rewrite the file. Deleted rows are zeroed at once, but SQLite leaves copies when it moves one."""
        try:
            with self._connected(on_disk=True) as db:
                _patiently(db, "VACUUM")
        except LibraryError as error:
            raise LibraryError(
                f"erased, but traces may remain in the file until the next erasure: {error}"
            ) from None
