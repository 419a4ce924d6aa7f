"""Telling whether SQLite's write-ahead log belongs to the file beside it.

SQLite would replay the log of a crash over a backup that has since been put in the file's place. So each commit
replaces a random stamp and keeps the one before it, and a file's own log therefore holds the stamp that the file has.
"""

from __future__ import annotations

from pathlib import Path

MARK = "conation-stamp:"
UNSTAMPED = MARK + "0" * 24
"""The stamp of a file of format 1."""
KIND = "agent stamp"
"""That of the stamps' record. It sorts beside the one that nearly every commit changes, so it costs no further page."""
_ROW = f"agent = '' AND kind = '{KIND}' AND key = 0"
_LAST = f"substr(data, -{len(UNSTAMPED)})"
FIRST = f"INSERT INTO records VALUES ('', '{KIND}', 0, ?, 0)"
READ = f"SELECT {_LAST} FROM records WHERE {_ROW}"
RESTAMP = f"UPDATE records SET data = {_LAST} || '{MARK}' || hex(randomblob(12)) WHERE {_ROW}"

_HEADER, _FRAME_HEADER = 32, 24


def header(log: Path) -> bytes:
    """Return what tells one filling of a log from the next; nothing if there is no log."""
    try:
        with log.open("rb") as file:
            return file.read(_HEADER)
    except FileNotFoundError:
        return b""


def is_foreign(log: Path, stamp: str) -> bool:
    """Whether the commits in a log have stamps, and this one is not among them."""
    has_stamps = is_stamped = False
    with log.open("rb") as file:
        start = file.read(_HEADER)
        size, salt = _FRAME_HEADER + int.from_bytes(start[8:12]), start[16:24]
        while len(frame := file.read(size)) == size and frame[8:16] == salt:
            if stamp.encode() in frame:
                return False
            is_stamped |= MARK.encode() in frame
            has_stamps |= is_stamped and any(frame[4:8])
    return has_stamps
