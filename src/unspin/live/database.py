"""Opening the one SQLite file that all hook processes share."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from unspin.errors import Unavailable
from unspin.support.paths import state_folder

_TO_VERSION_1 = (
    """CREATE TABLE runs (
        name TEXT PRIMARY KEY, host TEXT NOT NULL, session TEXT NOT NULL, agent TEXT NOT NULL,
        project TEXT NOT NULL, tags TEXT NOT NULL, updated REAL NOT NULL,
        steps INTEGER NOT NULL, warnings INTEGER NOT NULL, blocks INTEGER NOT NULL,
        verdict TEXT NOT NULL, in_call INTEGER NOT NULL, state TEXT NOT NULL)""",
    "CREATE INDEX runs_by_age ON runs (updated)",
    "CREATE INDEX runs_by_session ON runs (session)",
    """CREATE TABLE halts (
        number INTEGER PRIMARY KEY, run TEXT NOT NULL, host TEXT NOT NULL, session TEXT NOT NULL,
        agent TEXT NOT NULL, project TEXT NOT NULL, tags TEXT NOT NULL, time REAL NOT NULL,
        enforced INTEGER NOT NULL, report TEXT NOT NULL)""",
    "CREATE INDEX halts_by_age ON halts (time)",
)
_TO_VERSION_2 = (
    "ALTER TABLE runs ADD COLUMN started REAL NOT NULL DEFAULT 0",
    *(
        f"ALTER TABLE runs ADD COLUMN {column} TEXT NOT NULL DEFAULT ''"
        for column in ("task", "ending", "last_error", "transcript", "chain", "report")
    ),
    "UPDATE runs SET started = updated, ending = CASE verdict WHEN 'halt' THEN 'halted' ELSE '' END",
    """CREATE TABLE chains (
        name TEXT PRIMARY KEY, host TEXT NOT NULL, project TEXT NOT NULL, tags TEXT NOT NULL,
        task TEXT NOT NULL, started REAL NOT NULL, updated REAL NOT NULL, sessions INTEGER NOT NULL,
        fruitless INTEGER NOT NULL, halted INTEGER NOT NULL, probe_at REAL, latest TEXT NOT NULL,
        state TEXT NOT NULL, open INTEGER NOT NULL)""",
    "CREATE INDEX chains_by_age ON chains (updated)",
    "CREATE INDEX chains_by_project ON chains (project, open)",
)
_TO_VERSION_3 = (
    "ALTER TABLE runs ADD COLUMN nights TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE halts ADD COLUMN night TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE chains ADD COLUMN night TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE chains ADD COLUMN outcome TEXT NOT NULL DEFAULT ''",
    "UPDATE halts SET night = coalesce((SELECT chain FROM runs WHERE runs.name = halts.run), '')",
    """UPDATE chains SET night = name, outcome = coalesce((
        SELECT CASE WHEN instr(report, '"rule": "fruitless-chain"') THEN 'idle'
            WHEN instr(report, '"rule": "max-') THEN 'budget' ELSE 'circling' END
        FROM halts WHERE run = chains.latest AND enforced ORDER BY number DESC), '')""",
    "CREATE INDEX chains_by_night ON chains (night)",
    """CREATE TABLE journal (
        place INTEGER PRIMARY KEY, chain TEXT NOT NULL, number INTEGER NOT NULL, night TEXT NOT NULL,
        run TEXT NOT NULL, time REAL NOT NULL, record TEXT NOT NULL, priced INTEGER NOT NULL DEFAULT 0,
        UNIQUE (chain, number))""",
    "CREATE INDEX journal_by_night ON journal (night)",
    "CREATE INDEX journal_by_age ON journal (time)",
    """CREATE TABLE nights (
        name TEXT PRIMARY KEY, project TEXT NOT NULL, command TEXT NOT NULL, process INTEGER NOT NULL,
        started REAL NOT NULL, ended REAL, exit_code INTEGER, outcome TEXT NOT NULL, cost REAL,
        tokens INTEGER, check_command TEXT NOT NULL, check_code INTEGER, check_output TEXT NOT NULL)""",
    """CREATE TABLE trees (
        project TEXT NOT NULL, night TEXT NOT NULL, updated REAL NOT NULL, files TEXT NOT NULL,
        PRIMARY KEY (project, night))""",
)
_TO_VERSION_4 = (
    """CREATE TABLE reviews (
        name TEXT PRIMARY KEY, night TEXT NOT NULL, chain TEXT NOT NULL, run TEXT NOT NULL,
        watchers TEXT NOT NULL, asked REAL NOT NULL, deadline REAL NOT NULL, answered REAL,
        word TEXT NOT NULL, reason TEXT NOT NULL, cost REAL NOT NULL, tokens INTEGER NOT NULL,
        subject TEXT NOT NULL, number INTEGER NOT NULL, question TEXT NOT NULL)""",
    "CREATE INDEX reviews_by_night ON reviews (night)",
    "CREATE INDEX reviews_by_age ON reviews (asked)",
    "CREATE INDEX reviews_unanswered ON reviews (answered) WHERE answered IS NULL",
)
_TO_VERSION_5 = (
    "ALTER TABLE nights ADD COLUMN waits_for TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE nights ADD COLUMN waits_until REAL",
    """CREATE TABLE answers (
        number INTEGER PRIMARY KEY AUTOINCREMENT, project TEXT NOT NULL, run TEXT NOT NULL,
        task TEXT NOT NULL, question TEXT NOT NULL, text TEXT NOT NULL, time REAL NOT NULL,
        sessions INTEGER NOT NULL DEFAULT 0)""",
)
_MIGRATIONS = (_TO_VERSION_1, _TO_VERSION_2, _TO_VERSION_3, _TO_VERSION_4, _TO_VERSION_5)
SCHEMA_VERSION = len(_MIGRATIONS)

_MOUNTS = "/proc/self/mounts"
_NETWORK_FILE_SYSTEMS = (
    "nfs", "cifs", "smb", "afs", "9p", "virtiofs", "ceph", "lustre", "gpfs", "beegfs", "panfs", "wekafs",
    "gfs2", "ocfs2", "vboxsf", "fuse.",
)  # fmt: skip
_PATIENCE_SECONDS = 1.0
_MOST_WAITS = 6
# Damage for which SQLite has no code of its own.
_SIGNS_OF_DAMAGE = (
    "no such table",
    "no such column",
    "no column named",
    "already exists",
    "duplicate column",
    "unsupported file format",
    "Could not decode",
)


class Damaged(Unavailable):
    """The file is not, or is no longer, a database of unspin's."""


class _Connection(sqlite3.Connection):
    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        try:
            return super().execute(sql, parameters)
        except UnicodeDecodeError:  # a column's name, or an error message that quotes the schema
            raise sqlite3.DatabaseError("Could not decode the schema") from None


def database_file() -> str:
    return os.path.join(state_folder(), "state.db")


@contextmanager
def writing() -> Iterator[sqlite3.Connection]:
    """One transaction, alone among writers. A damaged file is set aside, so that the next starts afresh."""
    path = database_file()
    with _explained(path):
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        handle = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        identity = os.fstat(handle).st_ino
        os.close(handle)
    try:
        with _connected(path) as database:
            version = _version(database, path)
            # Waiting for a disk that the agent keeps busy would hold up every call. A killed process
            # still loses nothing; a power cut may damage the file, which is then set aside.
            database.execute("PRAGMA synchronous = OFF")
            if _is_on_network(path):
                # WAL keeps its index in shared memory, which two machines cannot share.
                with suppress(sqlite3.OperationalError):  # another hook has it open; the next will switch
                    database.execute("PRAGMA journal_mode = DELETE")
            elif version == 0:
                _switch_to_wal(database)
            _begin(database)
            if version < SCHEMA_VERSION:
                _migrate(database, _version(database, path))
            yield database
            database.execute("COMMIT")
    except Damaged as damage:
        raise Damaged(f"{damage}; {_set_aside(path, identity)}") from None


@contextmanager
def reading() -> Iterator[sqlite3.Connection]:
    """What is stored so far, in today's format. An older file is migrated in memory, and left as it is."""
    path = database_file()
    with closing(sqlite3.connect(":memory:", isolation_level=None, factory=_Connection)) as copy:
        if os.path.exists(path):
            with _connected(path) as database:
                if _version(database, path) == SCHEMA_VERSION:
                    yield database
                    return
                database.backup(copy)
        with _explained(path):
            _migrate(copy, _version(copy, path))
            yield copy


def check() -> None:
    """Raise the error that a hook would get on writing, but write nothing."""
    path = database_file()
    with reading() as database:
        if (finding := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise _damaged(path, finding.splitlines()[-1])
        _begin(database)
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise Unavailable(f"{path}: cannot be written: it is read-only")


def in_memory() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    _migrate(database, 0)
    return database


def _migrate(database: sqlite3.Connection, version: int) -> None:
    for statements in _MIGRATIONS[version:]:
        for statement in statements:
            database.execute(statement)
    database.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def _is_on_network(path: str) -> bool:
    """Whether the file is on a network drive. On macOS, SQLite finds that out and declines WAL itself."""
    path = os.path.realpath(path)
    try:
        with open(_MOUNTS, encoding="utf-8", errors="surrogateescape") as file:
            mounts = [line.split(" ", 3)[1:3] for line in file]
    except OSError:
        return path.startswith("\\\\")
    kinds = {place.replace("\\040", " ").rstrip("/") + "/": kind for place, kind in mounts}
    nearest = max((place for place in kinds if path.startswith(place)), key=len, default="")
    return kinds.get(nearest, "").startswith(_NETWORK_FILE_SYSTEMS)


@contextmanager
def _connected(path: str) -> Iterator[sqlite3.Connection]:
    with _explained(path):
        database = sqlite3.connect(path, timeout=_PATIENCE_SECONDS, isolation_level=None, factory=_Connection)
        try:
            yield database
        finally:
            database.close()


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(f"{error.filename or path}: cannot be used: {error.strerror}") from None
    except sqlite3.Error as error:
        if _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise _damaged(path, error) from None
        if sign := next((sign for sign in _SIGNS_OF_DAMAGE if sign in str(error)), None):
            raise _damaged(path, sign) from None
        raise Unavailable(f"{path}: cannot be used: {error}") from None


def _damaged(path: str, sign: object) -> Damaged:
    return Damaged(f"{path}: the database is damaged ({sign})")


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _version(database: sqlite3.Connection, path: str) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > SCHEMA_VERSION:
        raise Unavailable(
            f"{path}: written by a newer unspin (format {version}), and left untouched; upgrade this one"
        )
    return version


def _switch_to_wal(database: sqlite3.Connection) -> None:
    # SQLite does not wait for its lock here, and the first hooks of a run may start together.
    for _ in range(50):
        with suppress(sqlite3.OperationalError):
            database.execute("PRAGMA journal_mode = WAL")
            return
        if database.execute("PRAGMA user_version").fetchone()[0]:
            return
        time.sleep(0.01)


def _begin(database: sqlite3.Connection) -> None:
    """Begin a write. It waits for the lock while others commit, but not for a holder that is stuck."""
    for waits_left in reversed(range(_MOST_WAITS)):
        commits = database.execute("PRAGMA data_version").fetchone()
        try:
            database.execute("BEGIN IMMEDIATE")
            return
        except sqlite3.OperationalError as error:
            busy = _code(error) == sqlite3.SQLITE_BUSY
            if not (busy and waits_left) or commits == database.execute("PRAGMA data_version").fetchone():
                raise


def _set_aside(path: str, identity: int) -> str:
    aside = f"{path}.damaged-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    try:
        if os.stat(path).st_ino != identity:
            return "another hook has set it aside"
        for companion in ("-wal", "-shm"):
            with suppress(FileNotFoundError):
                os.rename(path + companion, aside + companion)
        os.rename(path, aside)
    except OSError as error:
        return f"it cannot be set aside: {error.strerror}"
    return f"it was set aside as {os.path.basename(aside)}, and a new one started"
