"""Monthly streams, for bulky and short-lived notes. One op drops a month whole, headers and all."""

from datetime import UTC, datetime, timedelta

from mnemule.crdt import hlc
from mnemule.crdt.ops import ID_BYTES, PILL_STREAM, Kind, Op

MONTHS_MAX = 1 << 12
_MONTHLY = 1 << 31


def month_at(ms: int) -> int:
    """Returns the month of this time, counted from January 1970."""
    moment = hlc.EPOCH + timedelta(milliseconds=ms)
    return min((moment.year - hlc.EPOCH.year) * 12 + moment.month - 1, MONTHS_MAX - 1)


def start_ms(month: int) -> int:
    return hlc.to_ms(datetime(hlc.EPOCH.year + month // 12, month % 12 + 1, 1, tzinfo=UTC))


def stream_of(fleet: bytes, month: int) -> int:
    """Returns a month's stream. It holds part of the fleet id, so a node that joins can't drop the fleet's months."""
    return _MONTHLY | int.from_bytes(fleet[:4]) // MONTHS_MAX * MONTHS_MAX | month


def month_of(stream: int) -> int | None:
    return stream % MONTHS_MAX if stream & _MONTHLY else None


def as_target(stream: int) -> bytes:
    """Returns a stream's number in the shape of an id, since a drop names streams where other ops name notes."""
    return stream.to_bytes(ID_BYTES)


def dropped_by(op: Op) -> list[int]:
    if op.claims.kind != Kind.DROP or op.chain.stream != PILL_STREAM or op.void:
        return []
    named = map(int.from_bytes, op.claims.notes)
    return [stream for stream in named if stream == stream_of(op.claims.fleet, stream % MONTHS_MAX)]
