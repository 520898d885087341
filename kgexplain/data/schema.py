"""Format 1 of a dataset file: its tables, its fingerprint and its invariants."""

import hashlib
import json
from typing import Any

from kgexplain.data.sql import Connection, scalar

FORMAT = 1
SPLIT_NAME = "['train', 'valid', 'test'][{} + 1]"  # SQL for the name of a split code

# The content. Rows are stored in the order of their leading index columns.
TABLES = {
    "users": {"idx": "INTEGER", "id": "VARCHAR"},
    "items": {"idx": "INTEGER", "id": "VARCHAR", "name": "VARCHAR"},
    "entities": {"idx": "INTEGER", "id": "VARCHAR", "name": "VARCHAR"},
    "relations": {"idx": "INTEGER", "id": "VARCHAR", "name": "VARCHAR"},
    "interaction_idx": {
        "user": "INTEGER",
        "item": "INTEGER",
        "split": "TINYINT",
        "rating": "DOUBLE",
        "timestamp": "DOUBLE",
    },
    "triple_idx": {"head": "INTEGER", "relation": "INTEGER", "tail": "INTEGER"},
    "link_idx": {"item": "INTEGER", "entity": "INTEGER"},
}

# The same rows in the user's own ids.
VIEWS = {
    "interactions": f"""
        SELECT u.id AS user, i.id AS item, x.rating, x.timestamp, {SPLIT_NAME.format("x.split")} AS split
        FROM interaction_idx x JOIN users u ON u.idx = x.user JOIN items i ON i.idx = x.item""",
    "triples": """
        SELECT h.id AS head, r.id AS relation, t.id AS tail
        FROM triple_idx x JOIN entities h ON h.idx = x.head JOIN relations r ON r.idx = x.relation
        JOIN entities t ON t.idx = x.tail""",
    "links": """
        SELECT i.id AS item, e.id AS entity
        FROM link_idx x JOIN items i ON i.idx = x.item JOIN entities e ON e.idx = x.entity""",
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
    "triple_idx": {"head": "entities", "relation": "relations", "tail": "entities"},
    "link_idx": {"item": "items", "entity": "entities"},
}


def create_tables(con: Connection) -> None:
    for table, columns in TABLES.items():
        con.execute(f"CREATE TABLE {table} ({', '.join(f'{name} {kind}' for name, kind in columns.items())})")
    for view, query in VIEWS.items():
        con.execute(f"CREATE VIEW {view} AS {query}")


def count_rows(con: Connection) -> dict[str, int]:
    return {what: scalar(con, f"SELECT count(*) FROM {table}") for what, table in _COUNTED.items()}


def fingerprint(con: Connection, notes: dict[str, Any]) -> str:
    """A digest of the tables and notes. It depends on no name, time, input order or DuckDB version."""
    digest = hashlib.sha256(json.dumps(notes, sort_keys=True).encode())
    for table, columns in TABLES.items():
        for name, kind in columns.items():
            cell = f"coalesce({name}, 'inf'::DOUBLE)" if kind == "DOUBLE" else name
            values = con.execute(f"SELECT {cell} AS cell FROM {table}").fetchnumpy()["cell"]
            digest.update(f"{table}.{name}:{len(values)}".encode())
            digest.update(json.dumps(values.tolist()).encode() if kind == "VARCHAR" else values.data)
    return digest.hexdigest()[:16]


def is_consistent(con: Connection) -> bool:
    """Whether columns have their types and every index points at a row, as the kernels assume."""
    for table, columns in TABLES.items():
        if {row[0]: row[1] for row in con.execute(f"DESCRIBE {table}").fetchall()} != columns:
            return False
    rules = {table: ["idx = rowid", "id IS NOT NULL"] for table in TABLES if table not in _INDEXES}
    for table, indexes in _INDEXES.items():
        rules[table] = [
            f"{name} BETWEEN 0 AND (SELECT count(*) - 1 FROM {to})" for name, to in indexes.items()
        ]
    rules["interaction_idx"].append("split IN (0, 1, 2)")
    return not any(
        scalar(con, f"SELECT count(*) FROM {table} WHERE ({' AND '.join(checks)}) IS NOT TRUE")
        for table, checks in rules.items()
    )
