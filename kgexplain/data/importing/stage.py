"""The scratch database of one import, and the ledger that accounts for every row."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kgexplain.data.importing.options import Options, Progress
from kgexplain.data.importing.raw import Raw
from kgexplain.data.report import EXAMPLES, ImportReport, SetAside, Tally
from kgexplain.data.schema import create_tables
from kgexplain.data.sql import Connection, column, literal, look_alike, scalar

# Input rows wait in `in_<kind>`, each with the number of its file and its line there.
_INPUTS = {
    "interactions": "user VARCHAR, item VARCHAR, rating DOUBLE, timestamp DOUBLE, split TINYINT, "
    "quantity DOUBLE, event VARCHAR, status TINYINT",
    "triples": "head VARCHAR, relation VARCHAR, tail VARCHAR",
    "items": "item VARCHAR, name VARCHAR",
    "entities": "entity VARCHAR, name VARCHAR",
    "relations": "relation VARCHAR, name VARCHAR",
    "links": "item VARCHAR, entity VARCHAR",
    "users": "user VARCHAR",
}


@dataclass
class Stage:
    con: Connection
    scratch: Path
    options: Options
    progress: Progress
    report: ImportReport = field(default_factory=ImportReport)
    kept: dict[str, int] = field(default_factory=dict)  # distinct rows by kind, once known
    sheets: list[Raw] = field(default_factory=list)  # item tables whose further columns become facts
    shared_ids: bool = False  # the layout says that items and entities have one id space
    user_sheets: list[Raw] = field(default_factory=list)
    column_hints: dict[str, dict[str, Any]] = field(default_factory=dict)  # by kind, from an earlier version
    first_carried: int | None = None  # when appending, files from this number on are the earlier version

    def __post_init__(self) -> None:
        for kind, columns in _INPUTS.items():
            self.con.execute(f"CREATE TABLE in_{kind} (file SMALLINT, line INTEGER, {columns})")
        self.con.execute("""
            CREATE TABLE aside (file SMALLINT, line INTEGER, reason VARCHAR);
            CREATE TABLE unread (file SMALLINT, line INTEGER, reason VARCHAR, value VARCHAR);  -- in kept rows
            CREATE TABLE made_names (entity VARCHAR, name VARCHAR);  -- for entities that no input names
            CREATE TABLE item_facts (item VARCHAR, relation VARCHAR, value VARCHAR);
            CREATE TABLE in_attributes (user VARCHAR, attribute VARCHAR, value VARCHAR);
            CREATE TABLE filtered (item VARCHAR);  -- items that lost rows to a threshold
            CREATE TABLE split_overlaps (user VARCHAR, item VARCHAR, kept_in VARCHAR, also_in VARCHAR)""")
        create_tables(self.con)

    @property
    def is_carried(self) -> str:
        """SQL for whether an input row comes from the version that is appended to."""
        return f"(file >= {len(self.report.files) if self.first_carried is None else self.first_carried})"

    def has(self, kind: str, role: str | None = None) -> bool:
        """Whether a table of this kind was read, with a column in this role."""
        return any(file.table == kind and role in (None, *file.columns) for file in self.report.files)

    def count(self, rows: str) -> int:
        return scalar(self.con, f"SELECT count(*) FROM {rows}")

    def examples(self, query: str, limit: int = 5) -> str:
        """A few values of a one-column query, quoted for a message."""
        return (
            ", ".join(repr(value[:80]) for value in column(self.con, f"{query} LIMIT {limit}")) or "nothing"
        )

    def set_aside(self, table: str, condition: str, reason: str) -> int:
        """Move the rows that meet `condition` to the ledger, and return how many they were."""
        move = f"INSERT INTO aside SELECT file, line, {literal(reason)} FROM {table} WHERE {condition}"
        if moved := scalar(self.con, move):
            self.con.execute(f"DELETE FROM {table} WHERE {condition}")
        return moved

    def warn_of_odd_ids(self) -> None:
        """Ids are taken exactly as written, so spellings that are probably accidents are named."""
        for table in ("users", "items", "entities", "relations"):
            key = f"regexp_replace({look_alike('id')}, '^0*([0-9]+?)([.]0+)?$', '\\1')"
            alike = (
                f"SELECT string_agg(id, ' / ' ORDER BY id) FROM {table} GROUP BY {key} HAVING count(*) > 1"
            )
            rounded = f"SELECT id FROM {table} WHERE regexp_full_match(id, '[0-9][.,][0-9]+[eE][+][0-9]+')"
            for query, finding in {
                alike: "are spelled almost alike and count as different",
                rounded: "look like long numbers that were rounded, so different ones may have merged",
            }.items():
                if self.count(f"({query})"):
                    examples = self.examples(f"{query} ORDER BY 1")
                    self.report.warnings.append(f"Some ids of {table} {finding}: {examples}.")

    def rows_set_aside(self) -> list[SetAside]:
        groups = self.con.execute(
            f"SELECT file, reason, count(*), min(line, {EXAMPLES}) FROM aside GROUP BY ALL ORDER BY 1, 2"
        ).fetchall()
        files = self.report.files
        return [SetAside(files[number].table, files[number].file, *group) for number, *group in groups]

    def close_ledger(self) -> None:
        """Write the fate of every row into the report."""
        self.report.set_aside = self.rows_set_aside()
        read, aside = Counter[str](), Counter[str]()
        for file in self.report.files:
            read[file.table] += file.rows
        for group in self.report.set_aside:
            aside[group.table] += group.count
        self.report.tallies = [
            Tally(kind, rows, self.kept[kind], rows - aside[kind] - self.kept[kind], aside[kind])
            for kind, rows in read.items()
        ]
