"""A dataset file: its tables in each format, its fingerprint and its invariants."""

import hashlib
import json
from typing import Any

from kgexplain.data.sql import Connection, scalar

FORMAT = 2
SPLIT_NAME = "['train', 'valid', 'test'][{} + 1]"  # SQL for the name of a split code
# Why an event does not count: its status says so, it takes a purchase back, or it was taken back.
CANCELLED, RETURN, RETURNED = 1, 2, 3

_VOCABULARIES = {
    "users": {"idx": "INTEGER", "id": "VARCHAR"},
    "items": {"idx": "INTEGER", "id": "VARCHAR", "name": "VARCHAR"},
    "entities": {"idx": "INTEGER", "id": "VARCHAR", "name": "VARCHAR"},
    "relations": {"idx": "INTEGER", "id": "VARCHAR", "name": "VARCHAR"},
}
_PAIR = {"user": "INTEGER", "item": "INTEGER", "split": "TINYINT", "rating": "DOUBLE", "timestamp": "DOUBLE"}
_GRAPH = {
    "triple_idx": {"head": "INTEGER", "relation": "INTEGER", "tail": "INTEGER"},
    "link_idx": {"item": "INTEGER", "entity": "INTEGER"},
}

# The content. Rows are stored in the order of their leading index columns, events by user and time.
TABLES = {
    **_VOCABULARIES,
    "event_types": {"idx": "INTEGER", "id": "VARCHAR"},
    "event_idx": _PAIR | {"weight": "FLOAT", "quantity": "DOUBLE", "kind": "SMALLINT", "undone": "TINYINT"},
    **_GRAPH,
    "attribute_idx": {"user": "INTEGER", "attribute": "VARCHAR", "value": "VARCHAR"},
    "traits": {"repeats": "BOOLEAN", "lowest_rating": "DOUBLE", "highest_rating": "DOUBLE"},
}
_CONTENT = {1: {**_VOCABULARIES, "interaction_idx": _PAIR, **_GRAPH}, FORMAT: TABLES}

# The same rows in the user's own ids.
VIEWS = {
    "interaction_idx": """
        SELECT user, item, min(split) AS split, max(rating) AS rating, min(timestamp) AS timestamp
        FROM event_idx WHERE weight <> 0 GROUP BY user, item""",
    "interactions": f"""
        SELECT u.id AS user, i.id AS item, x.rating, x.timestamp, {SPLIT_NAME.format("x.split")} AS split
        FROM interaction_idx x JOIN users u ON u.idx = x.user JOIN items i ON i.idx = x.item""",
    "events": f"""
        SELECT u.id AS user, i.id AS item, x.rating, x.timestamp, {SPLIT_NAME.format("x.split")} AS split,
            x.weight, x.quantity, t.id AS event, ['cancelled', 'return', 'returned'][x.undone] AS undone
        FROM event_idx x JOIN users u ON u.idx = x.user JOIN items i ON i.idx = x.item
        LEFT JOIN event_types t ON t.idx = x.kind""",
    "triples": """
        SELECT h.id AS head, r.id AS relation, t.id AS tail
        FROM triple_idx x JOIN entities h ON h.idx = x.head JOIN relations r ON r.idx = x.relation
        JOIN entities t ON t.idx = x.tail""",
    "links": """
        SELECT i.id AS item, e.id AS entity
        FROM link_idx x JOIN items i ON i.idx = x.item JOIN entities e ON e.idx = x.entity""",
    "attributes": """
        SELECT u.id AS user, attribute, value FROM attribute_idx x JOIN users u ON u.idx = x.user""",
}

# Input that only a later append needs, and so no part of the fingerprint.
KEPT_INPUT = {
    "item_cells": {"item": "VARCHAR", "name": "VARCHAR", "value": "VARCHAR"},
    "rare_events": _PAIR
    | {"user": "VARCHAR", "item": "VARCHAR", "quantity": "DOUBLE", "event": "VARCHAR", "status": "TINYINT"},
}

# What a file of format 1 lacks, from what it has: each pair is one liked event.
_FROM_FORMAT_1 = {
    "event_idx": """
        SELECT *, 1::FLOAT AS weight, NULL::DOUBLE AS quantity, NULL::SMALLINT AS kind,
            NULL::TINYINT AS undone
        FROM interaction_idx""",
    "traits": """
        SELECT false AS repeats, min(rating) AS lowest_rating,
            CASE WHEN max(rating) <= 10 THEN max(rating) END AS highest_rating
        FROM interaction_idx""",
}

_COUNTED = {
    "users": "users",
    "items": "items",
    "interactions": "interaction_idx",
    "entities": "entities",
    "relations": "relations",
    "triples": "triple_idx",
}
_INDEXES = {
    "interaction_idx": {"user": "users", "item": "items"},
    "event_idx": {"user": "users", "item": "items"},
    "triple_idx": {"head": "entities", "relation": "relations", "tail": "entities"},
    "link_idx": {"item": "items", "entity": "entities"},
    "attribute_idx": {"user": "users"},
}
_RULES = {
    "interaction_idx": ["split IN (0, 1, 2)"],
    "event_idx": [
        "split IN (0, 1, 2)",
        "isfinite(weight)",
        "(kind IS NULL OR kind BETWEEN 0 AND (SELECT count(*) - 1 FROM event_types))",
    ],
    "traits": ["repeats IS NOT NULL"],
}
_UNKNOWN = {"DOUBLE": "'inf'::DOUBLE", "SMALLINT": "-1::SMALLINT", "TINYINT": "-1::TINYINT"}


def create_tables(con: Connection) -> None:
    for table, columns in (TABLES | KEPT_INPUT).items():
        con.execute(f"CREATE TABLE {table} ({', '.join(f'{name} {kind}' for name, kind in columns.items())})")
    for view, query in VIEWS.items():
        con.execute(f"CREATE VIEW {view} AS {query}")


def migrate(con: Connection, version: int) -> None:
    """Let the connection read a file of an older format as the current one. The file stays as it is."""
    if version == FORMAT:
        return
    for table, columns in (TABLES | KEPT_INPUT).items():
        if table not in _CONTENT[version]:
            empty = f"SELECT {', '.join(f'NULL::{kind} AS {name}' for name, kind in columns.items())} LIMIT 0"
            con.execute(f"CREATE TEMP VIEW {table} AS {_FROM_FORMAT_1.get(table, empty)}")


def count_rows(con: Connection, pairs: int) -> dict[str, int]:
    """`pairs` is the number of interactions, which takes long to count again."""
    return {
        what: pairs if what == "interactions" else scalar(con, f"SELECT count(*) FROM {table}")
        for what, table in _COUNTED.items()
    }


def fingerprint(con: Connection, notes: dict[str, Any], version: int = FORMAT) -> str:
    """A digest of the tables and notes. It depends on no name, time, input order or DuckDB version."""
    digest = hashlib.sha256(json.dumps(notes, sort_keys=True).encode())
    for table, columns in _CONTENT[version].items():
        for name, kind in columns.items():
            cell = f"coalesce({name}, {_UNKNOWN[kind]})" if kind in _UNKNOWN else name
            values = con.execute(f"SELECT {cell} AS cell FROM {table}").fetchnumpy()["cell"]
            digest.update(f"{table}.{name}:{len(values)}".encode())
            digest.update(json.dumps(values.tolist()).encode() if kind == "VARCHAR" else values.data)
    return digest.hexdigest()[:16]


def is_consistent(con: Connection, version: int) -> bool:
    """Whether columns have their types and every index points at a row, as the kernels assume."""
    for table, columns in _CONTENT[version].items():
        if {row[0]: row[1] for row in con.execute(f"DESCRIBE {table}").fetchall()} != columns:
            return False
        checks = [
            *(["idx = rowid", "id IS NOT NULL"] if "idx" in columns else []),
            *(
                f"{n} BETWEEN 0 AND (SELECT count(*) - 1 FROM {to})"
                for n, to in _INDEXES.get(table, {}).items()
            ),
            *_RULES.get(table, []),
        ]
        if scalar(con, f"SELECT count(*) FROM {table} WHERE ({' AND '.join(checks)}) IS NOT TRUE"):
            return False
    return version == 1 or scalar(con, "SELECT count(*) FROM traits") == 1
