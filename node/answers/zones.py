"""Days and months as the reader's time zone has them."""

from datetime import MAXYEAR, MINYEAR, date, datetime, time, timedelta, tzinfo

from mnemule.crdt.errors import UsageError, quoted


def checked_zone(name: object) -> tzinfo | None:
    """Returns the zone with this name, or None for None."""
    if name is None:
        return None
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError  # It is slow to import, and few calls name a zone.

    try:
        return ZoneInfo(name if isinstance(name, str) else "")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(f"time_zone must be a name such as 'Africa/Nairobi', not {quoted(name)}") from None


def local_time(moment: datetime, zone: tzinfo | None) -> datetime:
    """Returns a time in a zone, or with its own offset. Midnight in UTC is a bare date, and keeps its day."""
    is_bare_date = moment.time() == time.min and moment.utcoffset() == timedelta()
    if zone is None or is_bare_date or moment.year in (MINYEAR, MAXYEAR):
        return moment
    return moment.astimezone(zone)


def month_of(day: date) -> str:
    return f"{day.year:04}-{day.month:02}"
