"""The one owner of the SQLite file. It makes none until there is something to keep."""

import fcntl
import itertools
import logging
import os
import sqlite3
import threading
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from qdvmd.errors import InputError

FILE_NAME = "record.sqlite"
MAX_WAITING_BULK_BYTES = 64 * 2**20

_ROW_BYTES = 400
_BUSY_S = 2.0

logger = logging.getLogger(__name__)


class Write(NamedTuple):
    sql: str
    values: Sequence[object] = ()
    key: Hashable = None
    """While they wait, a write replaces an earlier one with the same key."""
    is_bulk: bool = False
    """Trends and signals, which give way to alarms and baselines when space is short."""

    @property
    def size_bytes(self) -> int:
        return _ROW_BYTES + sum(len(value) for value in self.values if isinstance(value, bytes))


class Record:
    """With no folder it lives in memory. Any thread may call."""

    def __init__(self, folder: Path | None, schema: str, version: int) -> None:
        self.path = folder / FILE_NAME if folder else None
        self.is_failing = False
        self._schema = schema
        self._version = version
        self._lock = threading.RLock()
        self._database: sqlite3.Connection | None = None
        self._claim: int | None = None
        self._waiting: dict[Hashable, Write] = {}
        self._waiting_bulk_bytes = 0
        self._serial = itertools.count()
        # Path.exists raises in a closed folder. An empty file is what a first write to a full disk leaves.
        if self.path and os.path.exists(self.path) and self.path.stat().st_size:  # noqa: PTH110
            try:
                self._open()
            except (sqlite3.Error, OSError) as error:
                raise self._unreadable(error) from None

    @property
    def unsaved_writes(self) -> int:
        """Those that were tried and failed, not those that only wait for the next checkpoint."""
        return len(self._waiting) if self.is_failing else 0

    def read(self, sql: str, *values: object) -> list[Any]:
        with self._lock:
            try:
                return self._database.execute(sql, values).fetchall() if self._database else []
            except sqlite3.Error as error:
                raise self._unreadable(error) from None

    def commit(self, writes: Iterable[Write]) -> None:
        """On the disk when this returns, after all that waited; or else `InputError`, and none of it done."""
        with self._lock:
            try:
                self._transact([*self._waiting.values(), *writes])
            except (sqlite3.Error, OSError) as error:
                busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
                problem = f"nothing was changed, since it cannot be written: {error}"
                raise InputError("record", problem, cause="overloaded" if busy else "disk_full") from None
            if self.is_failing:
                logger.info("The record can be written again, and is up to date")
            self._waiting, self._waiting_bulk_bytes, self.is_failing = {}, 0, False

    def queue(self, writes: Iterable[Write]) -> None:
        """For the next `flush` or `commit`. If the disk stays full, new bulk is at last dropped."""
        with self._lock:
            for write in writes:
                if write.is_bulk and write.key is None:
                    if self._waiting_bulk_bytes >= MAX_WAITING_BULK_BYTES and not self.is_failing:
                        self.flush()
                    if self._waiting_bulk_bytes >= MAX_WAITING_BULK_BYTES:
                        continue
                    self._waiting_bulk_bytes += write.size_bytes
                key = next(self._serial) if write.key is None else write.key
                self._waiting.pop(key, None)
                self._waiting[key] = write

    def flush(self) -> None:
        """What cannot be written now keeps waiting."""
        with self._lock:
            try:
                if self._waiting:
                    self.commit([])
            except InputError as error:
                if not self.is_failing:
                    logger.error("%s. Alarms go on, and are saved when it can be", error)
                self.is_failing = True
                self._flush_without_bulk()

    def close(self) -> None:
        with self._lock:
            if self._database:
                self._database.close()
            if self._claim is not None:
                os.close(self._claim)
            self._database = self._claim = None

    def _unreadable(self, error: Exception) -> InputError:
        problem = f"{self.path} cannot be read ({error}); if it is damaged, restore a backup"
        return InputError("--state", problem, cause="internal")

    def _flush_without_bulk(self) -> None:
        try:
            self._transact([write for write in self._waiting.values() if not write.is_bulk])
        except (sqlite3.Error, OSError):
            return
        self._waiting = {key: write for key, write in self._waiting.items() if write.is_bulk}

    def _transact(self, writes: list[Write]) -> None:
        database = self._database or self._create()
        with database:
            for write in writes:
                database.execute(write.sql, write.values)

    def _create(self) -> sqlite3.Connection:
        if self.path:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        database = self._open()
        if database.execute("SELECT 1 FROM assets").fetchone():
            self.close()
            problem = f"another qdvmd has written {self.path} since this one started; restart this one"
            raise InputError("--state", problem, cause="conflict")
        return database

    def _open(self) -> sqlite3.Connection:
        try:
            if self.path:
                self._claim_folder(self.path.parent)
            database = self._database = sqlite3.connect(self.path or ":memory:", _BUSY_S, check_same_thread=False)
            # Not WAL, which needs free space even to read. With so few commits it would save nothing.
            database.executescript("PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL;")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version == 0:
                database.executescript(f"BEGIN; {self._schema} PRAGMA user_version = {self._version}; COMMIT;")
            elif version != self._version:
                problem = f"{self.path} has format {version}, but this qdvmd reads format {self._version}"
                raise InputError("--state", problem, cause="conflict")
        except BaseException:
            self.close()
            raise
        return database

    def _claim_folder(self, folder: Path) -> None:
        """This lock needs no space, dies with the process, and leaves the file open to a backup."""
        self._claim = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            problem = f"another qdvmd keeps its record in {folder}; give this one a folder of its own"
            raise InputError("--state", problem, cause="conflict") from None
