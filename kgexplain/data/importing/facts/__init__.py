"""Facts from an item table's further columns."""

from dataclasses import replace

from kgexplain.data.importing.facts import keywords, nested, values
from kgexplain.data.importing.facts.columns import Column, columns_of
from kgexplain.data.importing.stage import Stage
from kgexplain.data.report import ItemColumn
from kgexplain.data.sql import literal, look_alike, scalar

_FOLDED = look_alike("value")


def collect_facts(stage: Stage) -> None:
    """Fill `item_facts`, and report on each column."""
    stage.con.execute(f"""
        CREATE TEMP TABLE prose (item VARCHAR, value VARCHAR);
        CREATE TEMP TABLE earlier_cells AS FROM item_cells;
        CREATE TEMP TABLE relisted AS SELECT DISTINCT item FROM in_items WHERE NOT {stage.is_carried}""")
    # An earlier version's keywords are drawn anew, so they describe nothing yet.
    described = bool(stage.count(f"in_triples WHERE NOT ({stage.is_carried} AND relation = 'keyword')"))
    for column in columns_of(stage.sheets):
        reported = len(stage.report.item_columns)
        described |= _collect(stage, column)
        if any(each.used for each in stage.report.item_columns[reported:]):
            _keep_cells(stage, column)
    if stage.sheets and not described and (facts := keywords.add_keywords(stage)):
        how = "words that items share, since no column puts the items in groups"
        stage.report.item_columns.append(ItemColumn("names and descriptions", True, how, facts))


def _collect(stage: Stage, column: Column, is_part: bool = False) -> bool:
    """Returns whether the column says what items are, which a price or a date does not."""
    if column.why_not:
        stage.report.item_columns.append(ItemColumn(column.cells.name, False, column.why_not))
        return False
    query = column.query if is_part else _with_earlier_cells(stage, column)
    values.select(stage, query)
    if not is_part and (parts := nested.unpack(stage, column)):
        return sum(_collect(stage, part, True) for part in parts) > 0
    cells = replace(column.cells, rows="cells", cell="value")
    measured = values.group_measures(stage, cells, column.listed)
    treatment = measured or values.split_lists(stage, cells.name, column.listed)
    if (why_not := values.explains_nothing(stage)) == values.FREE_TEXT:
        stage.con.execute(f"INSERT INTO prose SELECT DISTINCT item, value FROM ({query})")
    facts = 0 if why_not else _add_facts(stage, column.relation)
    stage.report.item_columns.append(ItemColumn(cells.name, not why_not, why_not or treatment, facts))
    return not (why_not or measured)


def _with_earlier_cells(stage: Stage, column: Column) -> str:
    """When appending, the other items' cells join in, so that ranges are drawn over all the items."""
    name = literal(column.cells.name)
    relisted = "SELECT (item, name, value) FROM earlier_cells SEMI JOIN relisted USING (item)"
    stage.con.execute(f"DELETE FROM item_cells WHERE name = {name} AND (item, name, value) IN ({relisted})")
    earlier = f"earlier_cells WHERE name = {name} AND item NOT IN (FROM relisted)"
    return f"({column.query}) UNION ALL SELECT item, value, 0 FROM {earlier}"


def _keep_cells(stage: Stage, column: Column) -> None:
    stage.con.execute(f"""
        INSERT INTO item_cells SELECT DISTINCT item, {literal(column.cells.name)}, value
        FROM ({column.query}) WHERE value IS NOT NULL AND item IS NOT NULL""")


def _add_facts(stage: Stage, relation: str) -> int:
    """Values that differ only in letter case, width or a final point take their commonest spelling."""
    return scalar(
        stage.con,
        f"""INSERT INTO item_facts SELECT DISTINCT item, {literal(relation)}, spelling FROM cells JOIN (
            SELECT {_FOLDED} AS folded, first(value ORDER BY uses DESC, value) AS spelling
            FROM (SELECT value, count(*) AS uses FROM cells GROUP BY value) GROUP BY folded
        ) ON folded = {_FOLDED}""",
    )
