"""Statistics of a stored dataset, computed in its file without loading it."""

import pandas as pd

from kgexplain.data.sql import literal, scalar
from kgexplain.data.store import DatasetInfo, open_file
from kgexplain.errors import KgexplainError, NotFoundError

_ENDS = "(SELECT head AS idx FROM triple_idx UNION ALL SELECT tail FROM triple_idx WHERE tail <> head)"
_DEGREES = {
    "users": "(SELECT user AS idx FROM interaction_idx)",
    "items": "(SELECT item AS idx FROM interaction_idx)",
    "entities": _ENDS,
}


def degree_distribution(info: DatasetInfo, of: str) -> pd.DataFrame:
    """Columns `degree`, `count`: interactions of "users" or "items", or facts of "entities"."""
    if of not in _DEGREES:
        raise KgexplainError(f"Degrees are counted for {', '.join(_DEGREES)}, not {of!r}.")
    degrees = f"SELECT count(*) AS degree FROM {_DEGREES[of]} GROUP BY idx"
    return _frame(info, f"SELECT degree, count(*) AS count FROM ({degrees}) GROUP BY degree ORDER BY degree")


def relation_counts(info: DatasetInfo) -> pd.DataFrame:
    """Columns `relation`, `name`, `triples`, and distinct `heads` and `tails`; the largest first."""
    return _frame(
        info,
        """SELECT id AS relation, name, triples, heads, tails FROM relations JOIN (
            SELECT relation AS idx, count(*) AS triples, count(DISTINCT head) AS heads,
                count(DISTINCT tail) AS tails
            FROM triple_idx GROUP BY relation) USING (idx)
        ORDER BY triples DESC, idx""",
    )


def graph_coverage(info: DatasetInfo) -> dict[str, float]:
    """`items`, `linked_items`, `item_share`, `interaction_share` (on linked items), `median_facts`."""
    linked = "item IN (SELECT item FROM link_idx)"
    with open_file(info.path, info.name) as con:
        items = scalar(con, "SELECT count(DISTINCT item) FROM link_idx")
        rows = scalar(con, f"SELECT count(*) FROM interaction_idx WHERE {linked}")
        facts = f"SELECT count(*) AS facts FROM link_idx JOIN {_ENDS} ON idx = entity GROUP BY item"
        median = scalar(con, f"SELECT median(facts) FROM ({facts})")
    return {
        "items": info.counts["items"],
        "linked_items": items,
        "item_share": items / info.counts["items"],
        "interaction_share": rows / info.counts["interactions"],
        "median_facts": median or 0,
    }


def search_entities(info: DatasetInfo, text: str, limit: int = 50) -> pd.DataFrame:
    """Columns `entity`, `name`, `facts`, `is_item`. Ignores case and accents; exact matches come first."""
    wanted = _folded(literal(text.strip()))
    return _frame(
        info,
        f"""WITH found AS MATERIALIZED (
            FROM entities WHERE contains({_folded("name")}, {wanted}) OR contains({_folded("id")}, {wanted}))
        SELECT id AS entity, name, facts, idx IN (SELECT entity FROM link_idx) AS is_item
        FROM found JOIN (
            SELECT idx, count(*) AS facts FROM {_ENDS} SEMI JOIN found USING (idx) GROUP BY idx) USING (idx)
        ORDER BY {wanted} IN ({_folded("id")}, {_folded("name")}) DESC, facts DESC, idx LIMIT {int(limit)}""",
    )


def search_items_without_facts(info: DatasetInfo, text: str, limit: int = 50) -> list[str]:
    """The names of the items that `search_entities` cannot find, since they are not in the graph."""
    wanted = _folded(literal(text.strip()))
    found = f"""SELECT name FROM items ANTI JOIN link_idx ON item = idx
        WHERE contains({_folded("name")}, {wanted}) OR contains({_folded("id")}, {wanted})
        ORDER BY {wanted} IN ({_folded("id")}, {_folded("name")}) DESC, idx LIMIT {int(limit)}"""
    return _frame(info, found)["name"].tolist()


def neighbourhood(info: DatasetInfo, entity: str, limit: int = 50) -> pd.DataFrame:
    """An entity's facts as stored, taking its relations in turn so that a limit hides none of them.

    Columns `head`, `relation` and `tail` hold ids, each with a `_name`; the ends also have an `_is_item`.
    """
    with open_file(info.path, info.name) as con:
        idx = scalar(con, f"SELECT idx FROM entities WHERE id = {literal(entity)}")
    if idx is None:
        raise NotFoundError(f"There is no entity {entity!r} in the dataset {info.name!r}.")
    items = "(SELECT entity FROM link_idx)"
    return _frame(
        info,
        f"""SELECT h.id AS head, h.name AS head_name, r.id AS relation, r.name AS relation_name,
            t.id AS tail, t.name AS tail_name,
            h.idx IN {items} AS head_is_item, t.idx IN {items} AS tail_is_item
        FROM (
            FROM triple_idx WHERE head = {idx} OR tail = {idx}
            ORDER BY row_number() OVER (PARTITION BY relation, head = {idx} ORDER BY head, tail),
                relation, head, tail
            LIMIT {int(limit)}) x
        JOIN entities h ON h.idx = x.head JOIN relations r ON r.idx = x.relation
        JOIN entities t ON t.idx = x.tail ORDER BY x.relation, x.head, x.tail""",
    )


def bad_rows(info: DatasetInfo, limit: int | None = None) -> pd.DataFrame:
    """Columns `kind`, `file`, `line`, `reason`, `value` and `kept`: each row that the import left out, then
    each that it kept without a rating or time that it could not read."""
    rows = "SELECT kind, file, line, reason, NULL::VARCHAR AS value, false AS kept FROM set_aside"
    if info.report.unread_cells:
        rows += " UNION ALL SELECT kind, file, line, reason, value, true FROM unread_cells"
    return _frame(info, rows if limit is None else f"{rows} LIMIT {int(limit)}")


def _folded(cell: str) -> str:
    return f"lower(strip_accents({cell}))"


def _frame(info: DatasetInfo, query: str) -> pd.DataFrame:
    with open_file(info.path, info.name) as con:
        return con.execute(query).df()
