"""Timestamps as logs and spreadsheets write them, in UTC."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from dateutil import parser

from pipelines.readers.records import Record, Unsettled
from pipelines.readers.settings import ReadSettings

_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EXCEL_EPOCH = datetime(1899, 12, 30)
_EXCEL_DAYS = (36526, 73051)  # The years 2000 to 2099.
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_LATEST_SECOND = 10**11  # The year 5138: a larger number is in a finer unit.
_LONGEST = 100
_NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE]\+?\d\d?)?")
_COMPACT_DATE = re.compile(
    r"((?:19|20)\d\d[01]\d[0-3]\d)(?:(\d{4})(?:(\d\d)(?:[.,]?(\d{3}|\d{6}))?)?)?(?:\.0)?"
)
_SHORT_DATE = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2(?! \d\d:) ?(\d{4}|\d\d)(?!\d)")
_DAY_AND_MONTH = re.compile(r"^\s*(\d\d?)([./ -])(\d\d?)\.?(?=,? \d)")
_YEAR_MONTH_DAY = re.compile(r"\d{4}[./ -]+\d\d?[./ -]+\d\d?(?![\d:])|\d{8}")
_TIME_OF_DAY = re.compile(r"\s*\d\d?:\d\d")
_YEAR_FIRST = re.compile(r"^(\d{4})(?:[년年]|\. ) ?(\d\d?)[월月.] ?(\d\d?)[일日.]?")
_UTC_OFFSET = re.compile(r"(?:GMT|UTC)([+-][\d:]+)(?: \(.*\))?")
_AMBIGUOUS = "the date may be day or month first; pass --date-order dmy or mdy"
_UNREADABLE = "the timestamp is not a date or a time; name another with --column timestamp=NAME"


def parse_time(value: object, settings: ReadSettings) -> datetime:
    try:
        moment = _moment(value, settings)
        if moment.tzinfo is None:
            zone = UTC if settings.timezone == "UTC" else ZoneInfo(settings.timezone)
            moment = moment.replace(tzinfo=zone)
        return moment.astimezone(UTC)
    except (ValueError, ArithmeticError):
        raise Unsettled(_UNREADABLE) from None


def with_its_date(value: object, record: Record) -> object:
    """A time of day, joined to the record's date where that has a column of its own."""
    if isinstance(value, time) or (isinstance(value, str) and _TIME_OF_DAY.match(value)):
        for key, day in record.items():
            if key.strip().lower() == "date" and day:
                return f"{day.date() if isinstance(day, datetime) else day} {value}"
    return value


def evident_date_order(values: Iterable[object]) -> str | None:
    """The order that dates such as 25/12/2024 prove, if they agree on one."""
    orders = set()
    for value in values:
        if isinstance(value, str) and (
            match := _SHORT_DATE.search(value) or _DAY_AND_MONTH.match(value)
        ):
            if int(match[1]) > 12:
                orders.add("dmy")
            if int(match[3]) > 12:
                orders.add("mdy")
    return orders.pop() if len(orders) == 1 else None


def _moment(value: object, settings: ReadSettings) -> datetime:
    if isinstance(value, str):
        return _from_text(value.strip(), settings)
    if isinstance(value, datetime):
        # Drops the nanoseconds of pandas' subclass, which a turn has no place for.
        return datetime.combine(value.date(), value.timetz())
    if isinstance(value, date):
        return datetime.combine(value, time())
    return _from_text(str(value), settings)


def _from_text(text: str, settings: ReadSettings) -> datetime:
    if len(text) > _LONGEST:
        raise ValueError(text)
    if text[4:5] == "-":  # Most logs write ISO 8601, which needs none of the patterns below.
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
    if not settings.time_unit and (compact := _COMPACT_DATE.fullmatch(text)):
        day, minute, second, fraction = compact.groups()
        return datetime.fromisoformat(f"{day}T{minute or '0000'}{second or '00'}.{fraction or 0}")
    if _NUMBER.fullmatch(text):
        return _from_number(float(text.replace(",", ".")), settings)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    text = _YEAR_FIRST.sub(r"\1-\2-\3 ", text)
    # dateutil reads GMT+2 as POSIX does, two hours behind.
    text = _UTC_OFFSET.sub(r"\1", text)
    text = _SHORT_DATE.sub(lambda match: _iso_date(match, settings), text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return _from_free_text(text, settings)


def _from_free_text(text: str, settings: ReadSettings) -> datetime:
    """dateutil guesses month first, so it is asked both ways."""
    # It would take 12.01 for a number.
    text = _DAY_AND_MONTH.sub(r"\1/\3", text)
    zones = partial(_stated_offset, settings)
    read = partial(parser.parse, text, default=datetime(1970, 1, 1), tzinfos=zones)
    if _YEAR_MONTH_DAY.search(text):
        return read()
    order = settings.date_order
    moment = read(dayfirst=order == "dmy", yearfirst=order == "ymd")
    if order is None and moment != read(dayfirst=True):
        raise Unsettled(_AMBIGUOUS)
    return moment


def _from_number(number: float, settings: ReadSettings) -> datetime:
    unit = settings.time_unit
    if unit == "excel":
        return _EXCEL_EPOCH + timedelta(milliseconds=round(number * 86_400_000))
    if unit:
        return _UNIX_EPOCH + timedelta(seconds=number / _PER_SECOND[unit])
    if _EXCEL_DAYS[0] <= number < _EXCEL_DAYS[1]:
        raise Unsettled("the timestamp may count days or seconds; pass --time-unit excel or s")
    while abs(number) >= _LATEST_SECOND:
        number /= 1000
    return _UNIX_EPOCH + timedelta(seconds=number)


def _iso_date(match: re.Match[str], settings: ReadSettings) -> str:
    first, second, third = int(match[1]), int(match[3]), int(match[4])
    order = settings.date_order or evident_date_order([match[0]])
    if order is None and first != second:
        raise Unsettled(_AMBIGUOUS)
    parts = dict(zip(order or "dmy", (first, second, third), strict=True))
    year = parts["y"] + (2000 if parts["y"] < 100 else 0)
    try:
        return date(year, parts["m"], parts["d"]).isoformat()
    except ValueError:
        raise Unsettled(f"the date is not in {order} order; see --date-order") from None


def _stated_offset(settings: ReadSettings, name: str | None, offset: int | None) -> int | None:
    """An abbreviation such as CST names several zones, so it is left to `--timezone`."""
    if name and offset is None and settings.timezone == "UTC":
        raise Unsettled(f"the time zone {name} is ambiguous; name it in full with --timezone")
    return offset
