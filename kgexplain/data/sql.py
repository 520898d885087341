"""DuckDB connections, and the quoting that keeps the user's text out of SQL's grammar."""

from typing import Any

import duckdb

Connection = duckdb.DuckDBPyConnection
PORTABLE = "STORAGE_VERSION 'v1.0.0'"  # for ATTACH: any DuckDB since 1.0 opens such a file


def connect(**settings: Any) -> Connection:
    """A private in-memory database that never downloads an extension."""
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    return duckdb.connect(config={**offline, "python_enable_replacements": False, **settings})


def literal(value: object) -> str:
    """`value` as a SQL string. Unlike a bound parameter, it works in ATTACH and imports no pandas."""
    return "'" + str(value).replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def scalar(con: Connection, query: str) -> Any:
    """The first cell of the result, or None without a row."""
    rows = con.execute(query).fetchall()
    return rows[0][0] if rows else None


def column(con: Connection, query: str) -> list[Any]:
    return [row[0] for row in con.execute(query).fetchall()]


def id_order(name: str) -> str:
    """An ORDER BY list for text ids: whole numbers by value, then the rest by code point."""
    return f"CASE WHEN regexp_full_match({name}, '[0-9]+') THEN length({name}) END NULLS LAST, {name}"


def narrowed(text: str) -> str:
    """SQL for `text` with full-width letters and digits as ordinary ones."""
    wide, plain = ("".join(map(chr, range(first, first + 94))) for first in (0xFF01, 0x21))
    translated = f"translate({text}, {literal(wide)}, {literal(plain)})"
    return f"(CASE WHEN strlen({text}) = length({text}) THEN {text} ELSE {translated} END)"


def look_alike(text: str) -> str:
    """SQL for a key that ignores letter case, width and a final point."""
    return f"rtrim(lower({narrowed(text)}), '.')"


def first_line(error: Exception) -> str:
    """What a library's error says, without the query and hints that follow."""
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
