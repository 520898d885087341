"""Ids that two files spell differently, as `101.0` and `101` or `00123` and `123`, are one id."""

from kgexplain.data.importing.stage import Stage

Columns = list[tuple[str, str]]  # the tables and columns that share one space of ids

_WIKIDATA = r"(?:https?://www\.wikidata\.org/(?:entity|wiki)/|wd:)"
_RESPELLED = r"0[0-9]+|[0-9]+[.,]0+|<[a-z]+:\S*>|" + _WIKIDATA + "Q[0-9]+"


def canonical(text: str) -> str:
    """SQL for an id without what a spreadsheet, a float or RDF adds to it or takes from it."""
    forms = rf"0*([0-9]+?)(?:[.,]0+)?|<?{_WIKIDATA}(Q[0-9]+)>?|<([a-z]+:\S*)>"
    return rf"regexp_replace({text}, '^(?:{forms})$', '\1\2\3')"


def join_spellings(stage: Stage) -> None:
    """A file that has both `7` and `007` keeps them apart."""
    graph = [("in_triples", "head"), ("in_entities", "entity")]
    items = [("in_interactions", "item"), ("in_items", "item")]
    spaces = {"user": [("in_interactions", "user"), ("in_users", "user")]}
    if stage.has("links"):
        spaces |= {"item": [*items, ("in_links", "item")], "entity": [*graph, ("in_links", "entity")]}
    else:
        spaces["item"] = items + graph
    for what, columns in spaces.items():
        _drop_float_marks(stage, what, columns)
        if sum(f"in_{file.table}" in dict(columns) for file in stage.report.files) > 1:
            _join(stage, what, columns)
        _join_cases(stage, what, columns)


def _ids(columns: Columns, where: str = "true") -> str:
    return " UNION ".join(
        f"SELECT DISTINCT file, {column} AS id FROM {table} WHERE {where.replace('{}', column)}"
        for table, column in columns
    )


def _drop_float_marks(stage: Stage, what: str, columns: Columns) -> None:
    """A column with gaps turns `17850` into `17850.0`. Beside `1.5`, `1.0` is meant as it stands."""
    decimals = _ids(columns, "(contains({}, '.') OR contains({}, ',')) AND {} SIMILAR TO '[0-9]+[.,][0-9]+'")
    pairs = f"""SELECT DISTINCT id AS old, regexp_replace(id, '[.,]0+$', '') AS new FROM ({decimals})
        QUALIFY bool_and(id <> new AND NOT {stage.is_carried}) OVER (PARTITION BY file)"""
    if how := _respell(stage, what, columns, pairs):
        stage.report.warn(f"Ids written as floats were read as whole numbers {how}")


def _join_cases(stage: Stage, what: str, columns: Columns) -> None:
    """People type their address, or the last sign of an ISBN, in either case. A stored id stays."""
    caseless = "{} LIKE '%@%.%'" if what == "user" else "{} ILIKE '_________x' AND {} SIMILAR TO '[0-9]+.'"
    pairs = f"""SELECT unnest(list(DISTINCT id)) AS old,
            first(id ORDER BY {stage.is_carried} DESC, id {"DESC" * (what == "user")}) AS new
        FROM ({_ids(columns, caseless)})
        GROUP BY lower(id) HAVING count(DISTINCT id) FILTER ({stage.is_carried}) < 2"""
    if how := _respell(stage, what, columns, pairs):
        stage.report.findings.append(f"Ids that differ only in case were joined {how}")


def _join(stage: Stage, what: str, columns: Columns) -> None:
    stage.con.execute(f"CREATE OR REPLACE TEMP TABLE spellings AS {_ids(columns)}")
    if not stage.count(f"spellings WHERE regexp_full_match(id, '{_RESPELLED}')"):
        return
    # Leading zeros are lost and never made up, while `.0` and brackets are added. A stored id stays.
    pairs = f"""SELECT unnest(list(DISTINCT id)) AS old,
            first(id ORDER BY {stage.is_carried} DESC, regexp_matches(id, '[.,]0+$|^<'),
                regexp_matches(id, '^{_WIKIDATA}'), length(id) DESC, id) AS new
        FROM spellings GROUP BY {canonical("id")} HAVING count(*) = count(DISTINCT file)
            AND count(DISTINCT id) FILTER ({stage.is_carried}) < 2"""
    if how := _respell(stage, what, columns, pairs):
        stage.report.warn(
            f"Ids of {what.replace('y', 'ie')}s that the files spell differently were joined {how}"
        )


def _respell(stage: Stage, what: str, columns: Columns, pairs: str) -> str:
    """Replace each `old` id of the query `pairs` by its `new`. Returns a sentence's end, if there are any."""
    con = stage.con
    con.execute(f"CREATE OR REPLACE TEMP TABLE respelled AS FROM ({pairs}) WHERE old <> new")
    if not (count := stage.count("respelled")):
        return ""
    if ("in_triples", "head") in columns:  # a number as a tail may be a plain value
        con.execute(
            "UPDATE in_triples SET tail = new FROM respelled WHERE tail = old "
            "AND (old LIKE '<%' OR regexp_matches(old, 'Q[0-9]+$') OR old IN (SELECT head FROM in_triples))"
        )
    sheets = {"item": stage.sheets, "user": stage.user_sheets}.get(what, [])
    for table, column in columns + [(sheet.name, sheet.cell(what)) for sheet in sheets]:
        con.execute(f"UPDATE {table} SET {column} = new FROM respelled WHERE {column} = old")
    old, new = con.execute("FROM respelled ORDER BY old LIMIT 1").fetchall()[0]
    return f"({count:,} in all): {old!r} is {new!r}."
