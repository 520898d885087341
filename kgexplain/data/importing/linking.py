"""Joining items to the graph, and refusing joins that are probably wrong."""

from kgexplain.data.importing.options import AmbiguousError
from kgexplain.data.importing.stage import Stage
from kgexplain.data.sql import column, id_order, literal
from kgexplain.errors import Hint, KgexplainError

_LEAST_MATCHED = 0.05  # below this share of items, the two sides probably spell their ids differently
_NUMERIC_TAIL = r"regexp_full_match(tail, '-?[0-9]+(\.[0-9]+)?')"
_OTHER_ITEMS = "(also|similar|related|up.?sell|cross.?sell|bought.?together).*"  # whose values are ids
_NODES = "(SELECT head AS id FROM in_triples UNION SELECT tail FROM in_triples)"


def link_items(stage: Stage) -> None:
    """Leave in `in_links` the item-entity pairs to keep, and add the item table's facts to the graph."""
    con = stage.con
    _settle_numeric_tails(stage)
    con.execute(f"CREATE TEMP TABLE nodes AS FROM {_NODES}")
    if stage.has("links"):
        require_match(stage, "the links' items", "in_links", "item")
        require_match(stage, "the graph's entities", "nodes", "id", through_links=True)
        # A graph may describe items that nobody has used; they stay named entities.
        con.execute("CREATE TEMP TABLE all_links AS SELECT item, entity FROM in_links")
        stage.set_aside("in_links", "item NOT IN (SELECT id FROM items)", "the item has no interactions")
        stage.set_aside("in_links", "entity NOT IN (FROM nodes)", "the entity is in no triple")
    else:
        require_match(stage, "the graph's entities", "nodes", "id")
        con.execute("""
            CREATE TEMP TABLE all_links AS SELECT id AS item, id AS entity FROM nodes;
            INSERT INTO in_links (item, entity) SELECT id, id FROM items SEMI JOIN nodes USING (id)""")
    require_match(stage, "the item table's ids", "in_items", "item")
    stage.kept["links"] = stage.count("(SELECT DISTINCT item, entity FROM in_links)")
    _add_item_facts(stage)


def _settle_numeric_tails(stage: Stage) -> None:
    """A tail such as 1995 is either the item 1995 or a plain value; a value gets an id of its own."""
    choice = stage.options.numeric_tails
    if choice is None and not (stage.shared_ids or stage.has("links") or stage.has("entities")):
        _ask_about_numeric_tails(stage)
    if choice in (None, "items"):
        return
    values = _NUMERIC_TAIL
    if choice != "values":
        relations = choice.split(",") if isinstance(choice, str) else list(choice or ())
        known = column(stage.con, "SELECT DISTINCT relation FROM in_triples ORDER BY 1")
        if unknown := [relation for relation in relations if relation not in known]:
            raise KgexplainError(
                "Numeric tails are items, values or the values of named relations, and there is no relation "
                f"{unknown[0]!r}. The relations are {', '.join(known[:30])}."
            )
        values += f" AND relation IN [{', '.join(map(literal, relations))}]"
    stage.con.execute(f"""
        INSERT INTO made_names SELECT DISTINCT relation || ':' || tail, tail FROM in_triples WHERE {values};
        UPDATE in_triples SET tail = relation || ':' || tail WHERE {values}""")


def _ask_about_numeric_tails(stage: Stage) -> None:
    items = "SELECT id FROM items UNION SELECT item FROM in_items"
    clashes = f"in_triples WHERE tail IN ({items}) AND {_NUMERIC_TAIL}"
    first = stage.con.execute(f"SELECT file, line, head, relation, tail FROM {clashes} ORDER BY 1, 2 LIMIT 1")
    for file, line, head, relation, tail in first.fetchall():
        raise AmbiguousError(
            f"{stage.report.files[file].file}, line {line}: in ({head}, {relation}, {tail}), is {tail} the "
            "item of that id, or a plain number such as a year? Item ids stand as tails of "
            f"{stage.examples(f'SELECT DISTINCT relation FROM {clashes} ORDER BY 1', 10)}. "
            "A links table would settle it too.",
            Hint("say what they are", "numeric_tails", ("values", "items")),
            Hint("name the relations that hold plain numbers", "numeric_tails", (relation,)),
        )


def require_match(
    stage: Stage, what: str, table: str, key: str, *, role: str = "item", through_links: bool = False
) -> None:
    """Stop if almost no item is found in `table`, unless it is a short table that matches well itself."""
    theirs = f"SELECT DISTINCT {key} AS id FROM {table}"
    ours = "SELECT DISTINCT entity AS id FROM in_links" if through_links else f"FROM logged_{role}s"
    sizes = stage.count(f"({ours})"), stage.count(f"({theirs})")
    matched = stage.count(f"({ours} INTERSECT {theirs})")
    if stage.options.allow_unlinked or stage.first_carried is not None or not all(sizes):
        return
    if matched >= _LEAST_MATCHED * sizes[0] or matched > sizes[1] / 2:
        return
    if table == "nodes":  # heads come first in a message: they are where items usually stand
        theirs = "SELECT DISTINCT head AS id FROM in_triples"
    spellings = [stage.examples(f"FROM ({ids}) ORDER BY {id_order('id')}") for ids in (ours, theirs)]
    subject = "linked entities" if through_links else f"{role}s in the interactions"
    joined = ", or give a links table (item, entity) that joins them" * (role == "item")
    raise AmbiguousError(
        f"Only {matched:,} of the {sizes[0]:,} {subject} are among {what}. The {subject} look like "
        f"{spellings[0]}; {what} look like "
        f"{spellings[1]}. Spell them alike{joined}.",
        Hint("import the data as it is", "allow_unlinked", (True,)),
    )


def _add_item_facts(stage: Stage) -> None:
    """Hang each fact on its item's entity, which is made if the item has none."""
    stage.con.execute(f"""
        INSERT INTO in_links (item, entity)
        SELECT DISTINCT item, CASE WHEN item IN (FROM nodes) THEN 'item:' || item ELSE item END
        FROM item_facts ANTI JOIN in_links USING (item);
        CREATE TEMP TABLE fact_triples AS
        SELECT head, relation, relation || ':' || value AS tail, value,
            relation SIMILAR TO '{_OTHER_ITEMS}' AS refers
        FROM item_facts JOIN (SELECT item, min(entity) AS head FROM in_links GROUP BY item) USING (item);
        INSERT INTO made_names SELECT DISTINCT tail, coalesce(name, value) FROM fact_triples
        LEFT JOIN (SELECT DISTINCT item AS value, true AS refers, name FROM in_items WHERE name NOT NULL)
            USING (value, refers)""")
