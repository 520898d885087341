"""The stored graph: indexes for entities and relations, and a readable name for everything."""

import pyarrow as pa

from kgexplain.data.importing.labels import URI, entity_label, relation_labels
from kgexplain.data.importing.reading.values import decode_entities
from kgexplain.data.importing.stage import Stage
from kgexplain.data.report import EXAMPLES, Sample
from kgexplain.data.sql import column, id_order, scalar
from kgexplain.errors import Hint

_SAMPLED_ITEMS, _SAMPLED_FACTS = 5, 6
_CODE = r"entity [0-9]+|/?[mg][./]\w+|[A-Za-z]{0,2}[0-9]+"  # an id where a name should be


def store_graph(stage: Stage) -> None:
    """Fill `entities`, `relations`, `triple_idx` and `link_idx`, and name the items."""
    con = stage.con
    con.execute("""
        CREATE TEMP VIEW all_triples AS
        SELECT head, relation, tail, true AS given FROM in_triples
        UNION ALL SELECT head, relation, tail, false FROM fact_triples;
        CREATE TEMP TABLE entity_ids AS
        SELECT head AS id FROM all_triples UNION SELECT tail FROM all_triples;
        CREATE TEMP TABLE relation_ids AS SELECT DISTINCT relation AS id FROM all_triples""")
    _collect_names(stage)
    _store_relations(stage)
    con.execute(f"""
        UPDATE items SET name = coalesce(
            (SELECT name FROM item_names n WHERE n.id = items.id),
            (SELECT arg_min(n.name, n.id) FROM in_links l JOIN entity_names n ON n.id = l.entity
                WHERE l.item = items.id),
            id);
        INSERT INTO entities
        SELECT row_number() OVER (ORDER BY {id_order("id")}) - 1 AS idx, id,
            coalesce(used.name, unused.name, own.name, id)
        FROM entity_ids
        LEFT JOIN (SELECT entity AS id, arg_min(name, idx) AS name FROM in_links JOIN items ON id = item
            GROUP BY entity) used USING (id)
        LEFT JOIN (SELECT entity AS id, min(name) AS name FROM all_links JOIN item_names ON id = item
            GROUP BY entity) unused USING (id)
        LEFT JOIN entity_names own USING (id) ORDER BY idx;
        CREATE TEMP TABLE indexed_triples AS
        SELECT h.idx AS head, r.idx AS relation, t.idx AS tail, bool_or(given) AS given
        FROM all_triples x JOIN entities h ON h.id = x.head JOIN relations r ON r.id = x.relation
        JOIN entities t ON t.id = x.tail GROUP BY ALL;
        INSERT INTO triple_idx SELECT head, relation, tail FROM indexed_triples ORDER BY ALL;
        INSERT INTO link_idx SELECT DISTINCT i.idx, e.idx
        FROM in_links JOIN items i ON i.id = item JOIN entities e ON e.id = entity ORDER BY ALL""")
    stage.kept["triples"] = stage.count("indexed_triples WHERE given")
    _report_links(stage)


def _collect_names(stage: Stage) -> None:
    """Make `item_names`, `entity_names` and `relation_names`, with one name for each id."""
    con = stage.con
    known = {
        "item": "SELECT id FROM items UNION SELECT item FROM all_links",
        "entity": "FROM entity_ids",
        "relation": "FROM relation_ids",
    }
    for role, kind in {"item": "items", "entity": "entities", "relation": "relations"}.items():
        absent = "has no interactions" if role == "item" else "is in no triple"
        stage.set_aside(f"in_{kind}", f"{role} NOT IN ({known[role]})", f"the {role} {absent}")
        con.execute(f"""
            CREATE TEMP TABLE {role}_names AS
            SELECT id, arg_min(name, (-uses, place)) AS name, count(name) > 1 AS disputed
            FROM (SELECT {role} AS id, name, count(*) AS uses, min((file, line)) AS place
                FROM in_{kind} GROUP BY ALL)
            GROUP BY id""")
        decode_entities(con, f"{role}_names", "name")
        stage.kept[kind] = stage.count(f"{role}_names")
        if disputed := stage.count(f"{role}_names WHERE disputed"):
            examples = stage.examples(f"SELECT id FROM {role}_names WHERE disputed ORDER BY id")
            stage.report.warnings.append(
                f"{disputed:,} {kind} have several names and keep the commonest: {examples}."
            )
        con.execute(f"DELETE FROM {role}_names WHERE name IS NULL")
    con.execute(f"""
        INSERT INTO entity_names (id, name) SELECT entity, min(name) FROM made_names
        WHERE entity NOT IN (SELECT id FROM entity_names) GROUP BY entity;
        INSERT INTO entity_names (id, name) SELECT id, id FROM entity_ids ANTI JOIN entity_names USING (id)
        WHERE regexp_full_match(id, '{URI}')""")
    for table in ("item_names", "entity_names"):
        uris = column(con, f"SELECT DISTINCT name FROM {table} WHERE regexp_full_match(name, '{URI}')")
        _register_labels(stage, uris, [entity_label(uri) for uri in uris])
        con.execute(f"UPDATE {table} SET name = label FROM labels WHERE name = spelling")


def _store_relations(stage: Stage) -> None:
    if (count := stage.count("relation_ids")) > 1000 and count > stage.count("all_triples") / 10:
        stage.report.warnings.append(
            f"There are {count:,} relations, such as {stage.examples('FROM relation_ids ORDER BY id')}. "
            "Check that the relation column is the right one."
        )
    named = "SELECT id, coalesce(name, id) AS spelling FROM relation_ids LEFT JOIN relation_names USING (id)"
    spellings = column(stage.con, f"SELECT DISTINCT spelling FROM ({named})")
    _register_labels(stage, spellings, relation_labels(spellings))
    stage.con.execute(f"""
        INSERT INTO relations SELECT row_number() OVER (ORDER BY {id_order("id")}) - 1 AS idx, id, label
        FROM ({named}) JOIN labels USING (spelling) ORDER BY idx""")


def _register_labels(stage: Stage, spellings: list[str], labels: list[str]) -> None:
    columns = {"spelling": pa.array(spellings, pa.string()), "label": pa.array(labels, pa.string())}
    stage.con.register("labels", pa.table(columns))


def _report_links(stage: Stage) -> None:
    con, report = stage.con, stage.report
    if not scalar(con, "SELECT count(*) FROM triple_idx"):
        report.warn(
            "There is no knowledge graph, so no recommendation can be explained by facts. Add triples, or an "
            "item table with columns such as category or brand; the interactions' own file will do if it has "
            "such columns.",
            Hint("give an item table", "items"),
        )
    unlinked = "items WHERE idx NOT IN (SELECT item FROM link_idx)"
    report.unlinked_count = stage.count(unlinked)
    report.unlinked = column(con, f"SELECT id FROM {unlinked} ORDER BY idx LIMIT {EXAMPLES}")
    # The most used items are the ones whose facts a reader can judge.
    samples = con.execute(f"""
        WITH chosen AS MATERIALIZED (
            SELECT item, count(*) AS uses FROM event_idx SEMI JOIN link_idx USING (item)
            GROUP BY item ORDER BY uses DESC, item LIMIT {_SAMPLED_ITEMS}
        ), facts AS (
            SELECT item, uses, CASE WHEN head = entity THEN r.name || ': ' || e.name
                ELSE e.name || ' (' || r.name || ')' END AS fact,
                row_number() OVER (PARTITION BY item, relation ORDER BY head, tail) AS turn
            FROM chosen JOIN link_idx USING (item)
            JOIN (SELECT *, head AS entity, tail AS other FROM triple_idx
                UNION ALL SELECT *, tail, head FROM triple_idx WHERE head <> tail) USING (entity)
            JOIN relations r ON r.idx = relation JOIN entities e ON e.idx = other
        )
        SELECT id, name, list(fact ORDER BY turn, fact)[:{_SAMPLED_FACTS}]
        FROM facts JOIN items ON idx = item GROUP BY id, name, uses, idx ORDER BY uses DESC, idx""")
    report.samples = [Sample(*row) for row in samples.fetchall()]
    if stage.has("links"):
        _check_links(stage)


def _check_links(stage: Stage) -> None:
    """A link file from another edition of a dataset matches perfectly by its ids. Only names can tell."""
    words = "regexp_extract_all(lower(strip_accents({}.name)), '[\\pL\\pN]+')"
    both = f"""in_links JOIN item_names i ON i.id = item JOIN entity_names e ON e.id = entity
        WHERE NOT regexp_full_match(e.name, '{_CODE}')"""
    unlike = f"{both} AND NOT list_has_any({words.format('i')}, {words.format('e')})"
    nameless = scalar(
        stage.con,
        f"""SELECT avg(regexp_full_match(name, '{_CODE}')::INTEGER)
        FROM indexed_triples JOIN entities ON idx = tail
        WHERE given AND head IN (SELECT entity FROM link_idx)""",
    )
    if stage.count(unlike) > stage.count(both) / 2:
        pairs = stage.examples(f"SELECT i.name || ' = ' || e.name FROM {unlike} ORDER BY item", 3)
        stage.report.warn(
            f"Most items are linked to entities with quite different names, such as {pairs}. "
            "The links may belong to another edition of the data."
        )
    elif not stage.count(both) and (nameless or 0) > 0.8:
        stage.report.warn(
            "The graph's entities have no names, so nobody can check whether the links join each item to the "
            "right entity, and explanations will cite codes.",
            Hint("give their names", "entities"),
        )
