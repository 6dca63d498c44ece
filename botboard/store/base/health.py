"""A write that leaves nothing behind, to learn whether writing works again."""

from botboard.store.base import Connection

# A disk that takes one page may still refuse a long message.
PROBE_BYTES = 256 * 1024


def try_a_write(db: Connection) -> None:
    db.execute("INSERT INTO write_probe VALUES (zeroblob(?))", (PROBE_BYTES,))
    db.execute("DELETE FROM write_probe")
