"""First guesses that need all the uploaded tables at once."""

from collections.abc import Collection, Sequence

from kgexplain.data.importing.preview import Preview
from kgexplain.ui.pages.data.uploads import UploadedTable
from kgexplain.ui.pages.data.wording import KINDS


def guess_kinds(tables: Sequence[UploadedTable], encoding: str | None) -> dict[UploadedTable, str]:
    """At most one table of each kind. Where the columns do not say, the longest holds the interactions."""
    seen = {table: found for table in tables if isinstance(found := table.preview(None, encoding), Preview)}
    longest = sorted(seen, key=lambda table: (len(seen[table].rows), table.size), reverse=True)
    chosen: dict[str, UploadedTable] = {}
    for table in longest:
        if (kind := seen[table].kind) in KINDS:
            chosen.setdefault(str(kind), table)
    unknown = [table for table in longest if seen[table].kind is None and seen[table].rows.shape[1] > 1]
    if "interactions" not in chosen:
        # Purchases whose user column has an unusual name look like an item sheet.
        likely = [table for table in longest if table in unknown or seen[table].kind == "items"]
        if likely:
            chosen["interactions"] = likely[0]
            chosen.pop("items", None)
            unknown = likely[1:]
    if unknown and "items" not in chosen and "triples" not in chosen:
        chosen["items"] = unknown[0]
    return {table: kind for kind, table in chosen.items()}


def matching_column(preview: Preview, ids: Collection[str]) -> str | None:
    """The column that holds the most of these ids."""
    shared = {str(name): len(set(cells) & set(ids)) for name, cells in preview.rows.items()}
    return max(shared, key=shared.__getitem__) if any(shared.values()) else None
