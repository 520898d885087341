"""Neo4j's exports: the admin tool's files of nodes and of relationships, and APOC's one file of both."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from kgexplain.data.importing.reading.names import GOODS, PEOPLE, plain, rank
from kgexplain.data.importing.reading.table import Block, Table

Row = dict[str, str]

# part -> its column in the admin tool's header, APOC's CSV and APOC's JSON
_COLUMNS = {
    "start": r".*:START_ID(\(.*\))?|_start|start\.id",
    "end": r".*:END_ID(\(.*\))?|_end|end\.id",
    "type": r".*:TYPE|_type|label",
    "node": r".*:ID(\(.*\))?|_id",
    "labels": r".*:LABEL|_labels|labels",
}


def read_neo4j(table: Table) -> Table | None:
    """Relationships as triples with the nodes' names beside them, or nodes alone; None for other tables."""
    if not table.sample:
        return None
    header_line, names = (0, table.names) if table.names else table.sample[0]
    found = {part: name for part, form in _COLUMNS.items() for name in names if re.fullmatch(form, name)}
    if names[:3] == ["type", "id", "labels"]:  # APOC's JSON, whose relationships come after all nodes
        found = {"start": "start.id", "end": "end.id", "type": "label", "node": "id", "labels": "labels"}
    has_edges, has_nodes = {"start", "end"} <= found.keys(), "node" in found
    if not (has_edges or ":ID" in found.get("node", "")):
        return None
    properties = {
        name: re.sub(r"^properties\.|:.*", "", name) for name in names if name not in found.values()
    }

    def named(role: str) -> list[str]:
        ranks = {name: rank("items", role, bare) for name, bare in properties.items()}
        return sorted((name for name in ranks if ranks[name] is not None), key=lambda name: ranks[name] or 0)

    def id_of(row: Row, part: str) -> str:
        """Each id space counts from 1, so numbers outside the items' space carry its name."""
        space, id_ = re.search(r"\((.+)\)$", found[part]), row.get(found[part], "")
        apart = space and id_.isdecimal() and not re.fullmatch(f"(item|{GOODS})s?(id)?", plain(space[1]))
        return f"{space[1]}:{id_}" if space and apart else id_

    def is_person(labels: str) -> bool:
        return any(re.fullmatch(f"(user|{PEOPLE})s?", plain(word)) for word in re.split(r"\W+", labels))

    def view(columns: list[str], edges: bool, cells: Callable[[Row], list[str] | None]) -> Table:
        def blocks() -> Iterator[Block]:
            people: set[str] = set()
            for block in map(Block.trimmed, table.blocks()):
                lines, rows, aside = [], [], []
                for line, texts in zip(block.lines.tolist(), block.cells.to_pylist(), strict=True):
                    row = dict(zip(names, texts, strict=False))
                    is_edge = has_edges and bool(not has_nodes or row.get(found["start"]))
                    parts = ("start", "end") if is_edge else ("node",)
                    ids = {id_of(row, part) for part in parts}
                    if not is_edge and is_person(row.get(found.get("labels", ""), "")):
                        people |= ids
                    if line <= header_line or is_edge != edges or (made := cells(row)) is None:
                        continue
                    if ids & people or any(is_person(found[part].partition("(")[2]) for part in parts):
                        aside.append((line, "is about a user, and users stay out of the graph"))
                    else:
                        lines.append(line)
                        rows.append(made)
                yield Block.of(lines, rows, block.done, aside)

        return replace(table, format="Neo4j export", blocks=blocks, names=columns, companions={})

    def name_of(row: Row) -> str:
        """Films have a title where people have a name."""
        return next(filter(None, map(row.get, titles)), "")

    titles, key = named("name"), next(iter(named("item")), "")
    nodes = view(["entity", "name"], False, lambda row: [id_of(row, "node"), name_of(row)])
    if not has_edges:
        return nodes
    untyped = table.label.partition(".")[0]

    def triple(row: Row) -> list[str]:
        return [id_of(row, "start"), row.get(found.get("type", ""), untyped), id_of(row, "end")]

    edges = view(["head", "relation", "tail"], True, triple)
    if has_nodes:
        edges.companions["entities"] = nodes
    if (
        has_nodes and key and key not in titles
    ):  # the node's own number is internal; the log knows this property
        edges.companions["links"] = view(
            ["item", "entity"], False, lambda row: [row[key], id_of(row, "node")] if row.get(key) else None
        )
    return edges
