"""The layout of the KGAT and KGIN authors. Item n is entity n, and the ids are those of train.txt."""

import re
from collections.abc import Callable, Iterator

from kgexplain.data.importing.layouts.layout import SPLIT_FILES, Files, Layout
from kgexplain.data.importing.loading import Input
from kgexplain.data.importing.reading.sources import Opener
from kgexplain.data.importing.reading.table import Block, Table
from kgexplain.data.importing.reading.text import TextFile
from kgexplain.data.importing.stage import Stage

_GRAPHS = ("kg_final.txt", "kg.txt")


def _inputs(files: Files, opener: Opener) -> Iterator[Input]:
    for part, split in SPLIT_FILES.items():
        if (name := f"{part}.txt") in files:
            table = _table(opener.text(files[name]), ["user", "item"], _pairs)
            yield Input("interactions", table, {}, split=split)
    graph = opener.text(files[next(name for name in _GRAPHS if name in files)])
    yield Input("triples", _table(graph, ["head", "relation", "tail"], lambda line: [line.split()]), {})
    for kind, role in {"entities": "entity", "relations": "relation"}.items():
        if (name := f"{role}_list.txt") in files:
            yield Input(kind, _list(opener.text(files[name]), role), {})
    if "item_list.txt" in files and "entity_list.txt" not in files:
        yield Input("items", _list(opener.text(files["item_list.txt"]), "item"), {})


def _table(file: TextFile, names: list[str], rows_of: Callable[[str], list[list[str]]]) -> Table:
    def blocks() -> Iterator[Block]:
        for lines, done in file.lines():
            rows = [(number, row) for number, line in lines for row in rows_of(line)]
            yield Block.of([number for number, _ in rows], [row for _, row in rows], done)

    return Table(file.label, "KGAT list", blocks, names)


def _pairs(line: str) -> list[list[str]]:
    """`user item item ...`; a user may have no items in a split."""
    user, *items = line.split()
    return [[user, item] for item in items]


def _list(file: TextFile, role: str) -> Table:
    """`org_id remap_id`, perhaps with a third column of names. Both the id and the name may hold spaces."""
    first = [line for line in file.start().split("\n")[:200] if line.strip()]
    headed = bool(first) and first[0].split()[1:2] == ["remap_id"]
    ends = [line.split()[-1] for line in first[headed:]]
    numbered = len({end for end in ends if end.isdecimal()}) >= 0.9 * len(ends)
    named = not numbered or (headed and len(first[0].split()) > 2)

    def row(line: str) -> list[list[str]]:
        if headed and line == first[0].strip():
            return []
        if named and (
            found := re.fullmatch(r"([^\t]+)\t(\d+)(?:\t(.*))?", line)
            or re.fullmatch(r"(.+?)\s+(\d+)(?:\s+(.*))?", line)
        ):
            return [[found[3] or found[1], found[2]]]
        return [line.rsplit(None, 1)]

    return _table(file, ["name", role], row)


def _link_by_number(stage: Stage) -> None:
    stage.shared_ids = True


LAYOUT = Layout(
    "KGAT/KGIN",
    "train.txt and kg_final.txt",
    lambda files: "train.txt" in files and any(name in files for name in _GRAPHS),
    _inputs,
    _link_by_number,
)
