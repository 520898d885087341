"""Who and what exists. An item or a user needs no event, only a table that lists it."""

from kgexplain.data.importing.stage import Stage
from kgexplain.data.sql import id_order

_PLAIN_LAYOUTS = ("tables", "MovieLens")  # the others are those of papers
# The heads of a relation that mostly describes items are items, unless something points at them.
_HEADS_LIKE_ITEMS = """
    SELECT head FROM in_triples WHERE NOT {carried} AND head NOT IN (SELECT tail FROM in_triples)
        AND relation IN (
            SELECT relation FROM (SELECT DISTINCT relation, head FROM in_triples)
            GROUP BY relation HAVING avg((head IN (FROM logged_items))::INTEGER) > 0.5)"""


def store_vocabularies(stage: Stage) -> None:
    """Fill `users` and `items`, and `logged_users` and `logged_items` with the ids that have events."""
    for role, listed in {"user": _listed_users(stage), "item": _listed_items(stage)}.items():
        stage.con.execute(f"""
            CREATE TEMP TABLE logged_{role}s AS SELECT DISTINCT {role} AS id FROM in_interactions;
            INSERT INTO {role}s (idx, id) SELECT row_number() OVER (ORDER BY {id_order("id")}) - 1 AS idx, id
            FROM ({" UNION ".join([f"FROM logged_{role}s", *listed])}) ORDER BY idx""")
        if idle := stage.count(f"{role}s") - stage.count(f"logged_{role}s"):
            ids = stage.examples(
                f"SELECT id FROM {role}s ANTI JOIN logged_{role}s USING (id) ORDER BY idx", 3
            )
            stage.report.findings.append(
                f"{role.capitalize()}s without an event so far: {idle:,}, such as {ids}."
            )


def _listed_users(stage: Stage) -> list[str]:
    return [] if stage.options.min_user_count > 1 else ["SELECT user FROM in_users"]


def _listed_items(stage: Stage) -> list[str]:
    """Queries for the further items. The papers' layouts and the filters keep their published counts."""
    if stage.options.min_item_count > 1:
        return []
    sources = [f"SELECT item FROM in_items WHERE {stage.is_carried}"]
    if stage.report.layout in _PLAIN_LAYOUTS:
        sources.append("SELECT item FROM in_items")
        if not stage.count(f"in_items WHERE NOT {stage.is_carried}"):
            linked = "SELECT item FROM in_links WHERE entity IN (SELECT unnest([head, tail]) FROM in_triples)"
            sources.append(
                linked if stage.has("links") else _HEADS_LIKE_ITEMS.format(carried=stage.is_carried)
            )
    return [f"({source} EXCEPT FROM filtered)" for source in sources]
