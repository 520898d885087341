"""What an import did with every row. Plain data, stored inside the dataset."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from kgexplain.errors import Hint, KgexplainError

EXAMPLES = 10  # lines, ids and pairs quoted per finding; the dataset's own tables hold them all


@dataclass(frozen=True)
class FileRead:
    """How one file or frame was understood."""

    table: str
    file: str
    format: str
    rows: int
    columns: dict[str, str]  # role -> the file's column
    unused: list[str]


@dataclass(frozen=True)
class Tally:
    """The fate of a table's rows: `rows == kept + merged + set_aside`."""

    table: str
    rows: int
    kept: int
    merged: int
    set_aside: int


@dataclass(frozen=True)
class SetAside:
    """Rows of one file that were left out for one reason."""

    table: str
    file: str
    reason: str
    count: int
    lines: list[int]  # the first few

    def __str__(self) -> str:
        return f"{self.file}, line {_some(self.lines, self.count)}: {self.reason}"


@dataclass(frozen=True)
class ItemColumn:
    """What became of a further column of the item table."""

    column: str
    used: bool
    treatment: str
    facts: int = 0


@dataclass
class EventType:
    """How much the rows of one type count: 1 is a purchase, 0 nothing, and below 0 a dislike."""

    name: str
    rows: int
    weight: float
    undoes: bool  # whether it takes a purchase back

    def __str__(self) -> str:
        effect = "each undoes a purchase" if self.undoes else f"weight {self.weight:g}"
        return f"{self.name}: {spell_rows(self.rows)}, {effect}"


@dataclass(frozen=True)
class Sample:
    """An item beside some of its facts, to check the links by eye."""

    item: str
    name: str
    facts: list[str]


@dataclass
class ImportReport:
    name: str = ""
    fingerprint: str = ""
    layout: str = ""
    counts: dict[str, int] = field(default_factory=dict)
    splits: dict[str, int] = field(default_factory=dict)
    split_method: str = ""
    split_reason: str = ""
    events: int = 0  # those that count; `counts["interactions"]` is their distinct pairs
    repeats: bool = False
    event_types: list[EventType] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)  # how ratings, returns and repeats were understood
    attributes: dict[str, int] = field(default_factory=dict)  # attribute -> users who have it
    options: dict[str, Any] = field(default_factory=dict)  # those that were set, which an append carries over
    files: list[FileRead] = field(default_factory=list)
    not_read: list[str] = field(default_factory=list)  # the folder's other files
    tallies: list[Tally] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    item_columns: list[ItemColumn] = field(default_factory=list)
    unlinked_count: int = 0
    unlinked: list[str] = field(default_factory=list)  # the first few items without a fact
    overlap_count: int = 0
    overlaps: list[dict[str, str]] = field(default_factory=list)  # user, item, kept_in, also_in
    samples: list[Sample] = field(default_factory=list)
    unread_cells: int = 0  # ratings and times that could not be read, in rows that stay
    warnings: list[str] = field(default_factory=list)
    hints: dict[str, list[Hint]] = field(default_factory=dict)  # by warning

    def warn(self, text: str, *hints: Hint) -> None:
        self.warnings += [] if text in self.warnings else [text]
        self.hints |= {text: list(hints)} if hints else {}

    def cautions(self) -> list[KgexplainError]:
        """The warnings with their hints, for a front end to word as it words errors."""
        return [KgexplainError(text, *self.hints.get(text, ())) for text in self.warnings]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "ImportReport":
        records = {
            "files": FileRead,
            "tallies": Tally,
            "set_aside": SetAside,
            "item_columns": ItemColumn,
            "samples": Sample,
            "event_types": EventType,
        }
        lists: dict[str, Any] = {
            key: [kind(**row) for row in stored.get(key, [])] for key, kind in records.items()
        }
        lists["hints"] = {
            text: [Hint(purpose, option, tuple(choices)) for purpose, option, choices in hints]
            for text, hints in stored.get("hints", {}).items()
        }
        return cls(**stored | lists)

    def __str__(self) -> str:
        return self.worded(Hint.as_keyword)

    def worded(self, say: Callable[[Hint], str]) -> str:
        sections = {
            "Read": [_describe_file(file) for file in self.files],
            "Not read": [_some(self.not_read[:EXAMPLES], len(self.not_read))] if self.not_read else [],
            "Rows": [
                f"{t.table}: {t.rows:,} read = {t.kept:,} kept + {t.merged:,} merged as repeats "
                f"+ {t.set_aside:,} set aside"
                for t in self.tallies
            ],
            "Set aside": [str(rows) for rows in self.set_aside],
            "Events": self.findings,
            "Event types": [str(kind) for kind in self.event_types],
            "User attributes": [f"{name}: {users:,} users" for name, users in self.attributes.items()],
            "Item columns": [
                f"{c.column}: {c.facts:,} facts, {c.treatment}"
                if c.used
                else f"{c.column}: left out, {c.treatment}"
                for c in self.item_columns
            ],
            f"Pairs in more than one split, which count in the earliest only ({self.overlap_count:,})": [
                "user {user}, item {item}: kept in {kept_in}, dropped from {also_in}".format(**pair)
                for pair in self.overlaps
            ],
            "Items without facts": [_some(self.unlinked, self.unlinked_count)] if self.unlinked else [],
            "Do these facts belong to these items?": [
                f"{sample.name} [{sample.item}]: {'; '.join(sample.facts)}" for sample in self.samples
            ],
            "Warnings": [caution.worded(say) for caution in self.cautions()],
        }
        lines = [f"{self.name}: {spell_counts(self.counts)}"]
        if self.events > self.counts.get("interactions", 0):
            lines.append(f"The interactions are the distinct pairs of {self.events:,} events.")
        lines.append(f"Split ({self.split_method}): {spell_counts(self.splits)}")
        if self.split_reason:
            lines.append(f"  {self.split_reason}")
        for title, rows in sections.items():
            if rows:
                lines += ["", title, *(f"  {row}" for row in rows)]
        return "\n".join(lines)


def spell_rows(count: int) -> str:
    return f"{count:,} row" + "s" * int(count != 1)


def spell_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items())


def _describe_file(file: FileRead) -> str:
    roles = ", ".join(role if role == name else f"{role} = {name}" for role, name in file.columns.items())
    unused = f"; not used: {', '.join(file.unused)}" if file.unused else ""
    return f"{file.file} as {file.table} ({file.format}): {roles or f'{file.rows:,} rows'}{unused}"


def _some(examples: list[Any], total: int) -> str:
    more = f" and {total - len(examples):,} more" if total > len(examples) else ""
    return ", ".join(map(str, examples)) + more
