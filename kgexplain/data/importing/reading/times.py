"""Dates and times in any spelling. DuckDB reads clocks and ISO times; dateutil reads each distinct day."""

import re
import unicodedata
from collections import defaultdict
from datetime import datetime
from functools import cache
from itertools import chain
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

import pyarrow as pa
from babel.dates import get_month_names
from dateutil import parser

from kgexplain.data.sql import Connection, column, narrowed, scalar

_ISO = r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|[-+][0-9]{2}(:?[0-9]{2})?)?)?"
# The text before the clock, hours, minutes, seconds, a or p, and the text after it.
_CLOCK = (
    r"(?i)^(.*?)(?:^|[\sT,_:])([0-9]{1,2})(?:[:h]([0-9]{2})(?::([0-9]{2}(?:[.,][0-9]+)?))?)"
    r"(?:[\s\x{202f}]*([ap])\.?m\b\.?)?(.*)$"
)
_BARE_HOUR = r"(?i)(\s[0-9]{1,2})(\s*[ap]\.?m\b)"
_DOTTED_CLOCK = r"^(\S*[0-9],? [0-9]{1,2})\.([0-9]{2})\.([0-9]{2})\b"
# The zones whose abbreviations are understood. Of two with the same letters, the first counts.
_ZONES = (
    "America/New_York America/Chicago America/Denver America/Los_Angeles America/Anchorage America/Halifax "
    "America/St_Johns Pacific/Honolulu Europe/London Europe/Lisbon Europe/Paris Europe/Athens Europe/Moscow "
    "Asia/Kolkata Asia/Karachi Asia/Jakarta Asia/Hong_Kong Asia/Tokyo Asia/Seoul Australia/Sydney "
    "Australia/Adelaide Australia/Perth Pacific/Auckland Africa/Johannesburg Africa/Lagos Africa/Nairobi"
)
_SEASONLESS = dict(zip(("ET", "CT", "MT", "PT"), _ZONES.split(), strict=False))
_LANGUAGES = "en de de_AT fr es pt it nl sv da nb fi pl cs sk ro tr el ru uk ca id"  # of month names
_NAMED_MONTH = re.compile(r"\D*(\d\d?)(?:er)?[-./ ]*(?:de )?([^\W\d]{3,})[-./, ]+(?:de )?(\d{4}|\d\d)\b(?!:)")


class Day(NamedTuple):
    midnight: datetime | None  # in UTC, unless there is a `zone`
    zone: str | None = None


def are_iso(con: Connection, rows: str, cell: str) -> bool:
    return not scalar(con, f"SELECT 1 FROM {rows} WHERE NOT regexp_full_match({cell}, '{_ISO}') LIMIT 1")


def from_iso(cell: str) -> str:
    return f"try_cast({cell} AS TIMESTAMPTZ)::TIMESTAMP"


def read_times(con: Connection, rows: str, cell: str, day_first: bool) -> str:
    """SQL for the text `cell` as a TIMESTAMP in UTC. It adds a column to the table `rows`."""
    is_iso = f"regexp_full_match({cell}, '{_ISO}')"
    whole = f"regexp_replace({narrowed('text')}, '{_BARE_HOUR}', '\\1:00\\2')"
    whole = f"regexp_replace({whole}, '{_DOTTED_CLOCK}', '\\1:\\2:\\3')"
    con.execute(f"""
        CREATE OR REPLACE TEMP TABLE clocks AS
        SELECT text, CASE WHEN p.h = '' THEN whole ELSE p.before || ' 00:00' || p.after END AS day,
            CASE WHEN p.h = '' THEN 0 WHEN p.h::INTEGER <= 24 AND p.m::INTEGER < 60 THEN
                3600 * CASE WHEN p.half = '' THEN p.h::INTEGER
                    ELSE p.h::INTEGER % 12 + 12 * (lower(p.half) = 'p')::INTEGER END
                + 60 * p.m::INTEGER + coalesce(try_cast(replace(p.s, ',', '.') AS DOUBLE), 0) END AS clock
        FROM (SELECT text, {whole} AS whole,
                regexp_extract(whole, '{_CLOCK}', ['before', 'h', 'm', 's', 'half', 'after']) AS p
            FROM (SELECT DISTINCT {cell} AS text FROM {rows}
                WHERE NOT {is_iso} AND length({cell}) < 100 AND try_cast({cell} AS DOUBLE) IS NULL))""")
    texts = column(con, "SELECT DISTINCT day FROM clocks")
    days = [_day(text, day_first) for text in texts]
    parsed = {
        "day": pa.array(texts, pa.string()),
        "midnight": pa.array([day.midnight for day in days], pa.timestamp("us")),
        "zone": pa.array([day.zone for day in days], pa.string()),
    }
    con.register("days", pa.table(parsed))
    local = "midnight + to_microseconds(round(clock * 1e6)::BIGINT)"
    con.execute(f"""
        ALTER TABLE {rows} ADD COLUMN IF NOT EXISTS {cell}_time TIMESTAMP;
        UPDATE {rows} SET {cell}_time =
            CASE WHEN zone IS NULL THEN {local} ELSE timezone(zone, {local})::TIMESTAMP END
        FROM clocks JOIN days USING (day) WHERE text = {cell};
        UPDATE {rows} SET {cell}_time = {from_iso(cell)} WHERE {is_iso};
        DROP TABLE clocks""")
    con.unregister("days")
    return f"{cell}_time"


def _day(text: str, day_first: bool) -> Day:
    zone = None
    if named := re.search(r"\[?\b([A-Z][a-z]+/[A-Za-z_/-]+|[ECMP]T)\]?$", text):
        zone, text = _SEASONLESS.get(named[1], named[1]), text[: named.start()]
    # dateutil reads GMT+2 as POSIX does, two hours behind; exports mean two hours ahead.
    text = re.sub(r"(?:GMT|UTC) ?(?=[-+]\d)|\(.*\)$|日", "", re.sub("[年月]", "-", text))
    text = _in_english(text)
    day_first = day_first and not re.match(r"\d{4}", text)
    try:
        one, other = (
            parser.parse(text, default=datetime(year, year % 10, 1), dayfirst=day_first, tzinfos=_offset)
            for year in (2001, 2002)
        )
        if one != other or (zone and zone not in _zone_names()):  # the year or the month is missing
            return Day(None)
        offset = one.utcoffset()
        return Day(one, zone) if offset is None else Day(one.replace(tzinfo=None) - offset)
    except (ValueError, ArithmeticError):
        return Day(None)


def _in_english(text: str) -> str:
    """`lun. 5 févr. 2024 à 00:00 CET` -> `5 Feb 2024 00:00 CET`. Other text stays as it is."""
    if not (found := _NAMED_MONTH.match(text)):
        return text
    if not (month := parser.parserinfo().month(found[2]) or _months().get(_folded(found[2]))):
        return text
    rest = re.sub(r"\b(um|Uhr|om|uur|[aà]s?|las?|alle|ore|kl|klo|h|[вгр])\b\.?", "", text[found.end() :])
    return f"{found[1]} {parser.parserinfo.MONTHS[month - 1][0]} {found[3]}{rest}"


@cache
def _months() -> dict[str, int]:
    """The names and abbreviations that mean one month in all the languages."""
    meanings = defaultdict(set)
    for language in _LANGUAGES.split():
        forms = get_month_names("wide", locale=language), get_month_names("abbreviated", locale=language)
        for month, name in chain(*(names.items() for names in forms)):
            meanings[_folded(name.split()[-1])].add(month)
    return {"mrz": 3} | {word: min(months) for word, months in meanings.items() if len(months) == 1}


def _folded(word: str) -> str:
    """Without capitals, accents or a point."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFD", word.upper()))).lower()


def _offset(name: str | None, offset: int | None) -> int | None:
    """Seconds ahead of UTC. An unknown abbreviation makes the time unreadable, rather than wrong."""
    if offset is not None or name is None:
        return offset
    if name not in _abbreviations():
        raise ValueError(name)
    return _abbreviations()[name]


@cache
def _abbreviations() -> dict[str | None, int]:
    moments = [
        datetime(2024, month, 1, tzinfo=ZoneInfo(zone)) for zone in _ZONES.split()[::-1] for month in (1, 7)
    ]
    return {
        each.tzname(): int(offset.total_seconds())
        for each in moments
        if (offset := each.utcoffset()) is not None
    }


_zone_names = cache(available_timezones)
