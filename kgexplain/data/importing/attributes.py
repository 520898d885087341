"""Attributes of users, from the further columns of a user table. They never reach the graph."""

from kgexplain.data.importing.linking import require_match
from kgexplain.data.importing.reading.names import is_called, untyped
from kgexplain.data.importing.stage import Stage
from kgexplain.data.sql import literal, scalar

_MISSING = "('n/a', '#n/a', 'null', 'nan', '-', '?', '\\n')"
_FEW_USERS = 10  # below this many, values that stand once say nothing about the column


def store_attributes(stage: Stage) -> None:
    """Fill `attribute_idx`. Of several values for a user, the last stands."""
    con, report = stage.con, stage.report
    require_match(stage, "the user table's ids", "in_users", "user", role="user")
    stage.set_aside("in_users", "user NOT IN (SELECT id FROM users)", "the user has too few interactions")
    stage.kept["users"] = stage.count("(SELECT DISTINCT user FROM in_users)")
    for sheet in stage.user_sheets:
        for cells in sheet.other_columns():
            name = literal(untyped(cells.name))
            con.execute(f"""
                CREATE OR REPLACE TEMP TABLE latest AS
                SELECT {sheet.cell("user")} AS user, arg_max({cells.cell}, line) FILTER (
                    lower({cells.cell}) NOT IN {_MISSING}) AS value FROM {cells.rows} GROUP BY 1""")
            is_new = not stage.count(f"in_attributes WHERE attribute = {name}")
            if is_new and _tells_users_apart(stage, cells.name):
                report.findings.append(
                    f"The user column {cells.name!r} is left out: like a name, it groups nobody."
                )
                continue
            con.execute(f"""
                DELETE FROM in_attributes WHERE attribute = {name} AND user IN (SELECT user FROM latest);
                INSERT INTO in_attributes SELECT user, {name}, value FROM latest WHERE value IS NOT NULL""")
    con.execute("""
        INSERT INTO attribute_idx SELECT idx, attribute, value FROM in_attributes JOIN users ON id = user
        ORDER BY ALL""")
    filled = "SELECT attribute, count(*) FROM attribute_idx GROUP BY 1 ORDER BY 1"
    report.attributes = dict(con.execute(filled).fetchall())


def _tells_users_apart(stage: Stage, name: str) -> bool:
    """Whether nearly every user has a text of their own. Numbers and dates can be put in ranges."""
    users, values, ordered, emails = scalar(
        stage.con,
        """SELECT (count(value), count(DISTINCT value),
            count(*) FILTER (value SIMILAR TO '-?[0-9]{1,8}([.,][0-9]+)?|[0-9]{4}-[0-9]{2}-[0-9]{2}.*'),
            count(*) FILTER (value LIKE '%_@_%._%')) FROM latest""",
    )
    if is_called("contact", name) and values > 3:  # first names recur, and a phone is no number to range
        return True
    return emails > users / 2 or (users >= _FEW_USERS and values > 0.8 * users and ordered < 0.8 * users)
