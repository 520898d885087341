"""Ids that two files spell differently, as `101.0` and `101` or `00123` and `123`, are one id."""

from kgexplain.data.importing.stage import Stage

_FLOAT = "regexp_full_match({}, '[0-9]+[.,]0+')"
_WIKIDATA = r"(?:https?://www\.wikidata\.org/(?:entity|wiki)/|wd:)"
_RESPELLED = r"0[0-9]+|[0-9]+[.,]0+|<[a-z]+:\S*>|" + _WIKIDATA + "Q[0-9]+"


def canonical(text: str) -> str:
    """SQL for an id without what a spreadsheet, a float or RDF adds to it or takes from it."""
    forms = rf"0*([0-9]+?)(?:[.,]0+)?|<?{_WIKIDATA}(Q[0-9]+)>?|<([a-z]+:\S*)>"
    return rf"regexp_replace({text}, '^(?:{forms})$', '\1\2\3')"


def join_spellings(stage: Stage) -> None:
    """Within a file ids stay exactly as written, so a file that has both `7` and `007` keeps them apart."""
    graph = [("in_triples", "head"), ("in_entities", "entity")]
    items = [("in_interactions", "item"), ("in_items", "item")]
    spaces = {"user": [("in_interactions", "user"), ("in_users", "user")]}
    if stage.has("links"):
        spaces |= {"item": [*items, ("in_links", "item")], "entity": [*graph, ("in_links", "entity")]}
    else:
        spaces["item"] = items + graph
    for what, columns in spaces.items():
        if sum(f"in_{file.table}" in dict(columns) for file in stage.report.files) > 1:
            _join(stage, what, columns)
    _join_emails(stage, spaces["user"])


def _join_emails(stage: Stage, columns: list[tuple[str, str]]) -> None:
    """People type their address in either case. A stored id stays."""
    ids = " UNION ".join(
        f"SELECT DISTINCT file, {column} AS id FROM {table} WHERE {column} LIKE '%@%.%'"
        for table, column in columns
    )
    stage.con.execute(f"""
        CREATE OR REPLACE TEMP TABLE respelled AS
        FROM (SELECT unnest(list(DISTINCT id)) AS old,
                first(id ORDER BY {stage.is_carried} DESC, id DESC) AS new
            FROM ({ids}) GROUP BY lower(id) HAVING count(DISTINCT id) FILTER ({stage.is_carried}) < 2)
        WHERE old <> new""")
    if count := stage.count("respelled"):
        _respell(stage, "user", columns)
        stage.report.findings.append(
            f"Email addresses that differ only in case are one user ({count:,} joined)."
        )


def _respell(stage: Stage, what: str, columns: list[tuple[str, str]]) -> None:
    sheets = {"item": stage.sheets, "user": stage.user_sheets}.get(what, [])
    for table, column in columns + [(sheet.name, sheet.cell(what)) for sheet in sheets]:
        stage.con.execute(f"UPDATE {table} SET {column} = new FROM respelled WHERE {column} = old")


def _join(stage: Stage, what: str, columns: list[tuple[str, str]]) -> None:
    con = stage.con
    ids = " UNION ".join(f"SELECT DISTINCT file, {column} AS id FROM {table}" for table, column in columns)
    con.execute(f"CREATE OR REPLACE TEMP TABLE spellings AS {ids}")
    if not stage.count(f"spellings WHERE regexp_full_match(id, '{_RESPELLED}')"):
        return
    # Leading zeros are lost and never made up, while `.0` and brackets are added. A stored id stays.
    con.execute(f"""
        CREATE OR REPLACE TEMP TABLE respelled AS
        FROM (SELECT unnest(list(DISTINCT id)) AS old,
                first(id ORDER BY {stage.is_carried} DESC, regexp_matches(id, '[.,]0+$|^<'),
                    regexp_matches(id, '^{_WIKIDATA}'), length(id) DESC, id) AS new
            FROM spellings GROUP BY {canonical("id")} HAVING count(*) = count(DISTINCT file)
                AND count(DISTINCT id) FILTER ({stage.is_carried}) < 2)
        WHERE old <> new;
        -- A file that writes some ids as floats writes them all so.
        INSERT INTO respelled SELECT DISTINCT id, regexp_replace(id, '[.,]0+$', '') AS bare FROM spellings
        WHERE file IN (SELECT file FROM spellings JOIN respelled ON old = id WHERE {_FLOAT.format("id")})
            AND {_FLOAT.format("id")} AND id NOT IN (SELECT unnest([old, new]) FROM respelled)
            AND bare NOT IN (SELECT id FROM spellings) AND NOT {stage.is_carried}""")
    if not (count := stage.count("respelled")):
        return
    if ("in_triples", "head") in columns:  # a number as a tail may be a plain value
        con.execute(
            "UPDATE in_triples SET tail = new FROM respelled WHERE tail = old "
            "AND (old LIKE '<%' OR regexp_matches(old, 'Q[0-9]+$') OR old IN (SELECT head FROM in_triples))"
        )
    _respell(stage, what, columns)
    old, new = con.execute("FROM respelled ORDER BY old LIMIT 1").fetchall()[0]
    stage.report.warn(
        f"Ids of {what.replace('y', 'ie')}s that the files spell differently were joined ({count:,} in all): "
        f"{old!r} is {new!r}."
    )
