"""RDF, whose labels become names and whose other statements triples; and the results of SPARQL queries."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from mmap import ACCESS_READ, mmap
from typing import TextIO, cast
from xml.parsers import expat

from pyoxigraph import (
    BlankNode,
    Literal,
    NamedNode,
    Quad,
    QueryResultsFormat,
    QuerySolutions,
    RdfFormat,
    parse,
    parse_query_results,
)

from kgexplain.data import limits
from kgexplain.data.importing.reading.table import Block, Table
from kgexplain.data.importing.reading.text import TextFile
from kgexplain.errors import KgexplainError

Statements = Iterator[tuple[list[tuple[int, Quad | None]], float]]  # None for a line that is no statement

_TERM = r"(?:<[^<>\s]*>|_:\S+)"
_LINE = re.compile(rf"{_TERM}\s+<[^<>\s]*>\s+[<_\"].*\.\s*(#.*)?")
_TURTLE = re.compile(rf"(?i:@?prefix\s+\S*:|@?base)\s*<|{_TERM}\s+(<[^<>\s]*>|a)\s.*[;,]$|{_TERM}$")
_LABEL = re.compile(
    r"(rdf-schema#label|skos/core#prefLabel|schema\.org/name|foaf/0\.1/name|/dc/(terms|elements/1\.1)/title"
    r"|/ns/type\.object\.name)$"
)
_XML = re.compile(r"(?s)\s*<[?!r].*?<(\w+:)?RDF\s|\s*<(\w+:)?RDF\s")
_RESULTS = {
    r'\s*\{\s*"head"\s*:\s*\{[^}]*"vars"': QueryResultsFormat.JSON,
    r"\s*(<\?xml[^>]*>\s*)?<sparql\s": QueryResultsFormat.XML,
    r"\?\w+(\t\?\w+)+\n<": QueryResultsFormat.TSV,
}
_LONGEST_VALUE = 200  # characters; abstracts and comments are no facts
_BATCH = 50_000


def read_rdf(file: TextFile, start: str, as_graph: bool) -> Table | None:
    """The file's triples, or None if it is not RDF. JSON-LD is also a table of records, unless `as_graph`."""
    for pattern, syntax in _RESULTS.items():
        if re.match(pattern, start):
            return _results(file, syntax)
    lines = [line.strip() for line in start[:50_000].split("\n") if line.strip() and line.strip()[0] != "#"]
    statements: Callable[[TextFile], Statements]
    if _XML.match(start[:50_000]):
        _check_entities(file)
        form, statements = "RDF/XML", partial(_whole, RdfFormat.RDF_XML)
    elif as_graph and re.match(r'(?s)\s*\[?\s*\{.{0,500}?"@(context|id)"', start):
        form, statements = "JSON-LD", partial(_whole, RdfFormat.JSON_LD)
    elif any(map(_TURTLE.match, lines[:1])):
        form, statements = "Turtle", partial(_whole, RdfFormat.TRIG)
    elif any(map(_LINE.fullmatch, lines[:3])):
        form, statements = "N-Triples", _line_by_line
    else:
        return None

    def facts() -> Iterator[Block]:
        for batch, done in statements(file):
            kept, rows, aside = [], [], []
            for line, quad in batch:
                if quad and _is_label(quad):
                    continue
                row = [_text(term) for term in quad.triple] if quad else table.unreadable_row
                if quad and len(row[2]) > _LONGEST_VALUE and isinstance(quad.object, Literal):
                    aside.append((line, "its value is free text"))
                else:
                    kept.append(line)
                    rows.append(row)
            yield Block.of(kept, rows, done, aside)

    def names() -> Iterator[Block]:
        """An entity takes its English label, else one without a language, else the first."""
        labels = [pair for batch, _ in statements(file) for pair in batch if pair[1] and _is_label(pair[1])]
        found = [(line, _text(quad.subject), quad.object) for line, quad in labels if quad]
        ranked = sorted(found, key=lambda label: _language_rank(label[2]), reverse=True)
        best = {entity: line for line, entity, _ in ranked}
        rows = [[entity, _text(name) if best[entity] == line else ""] for line, entity, name in found]
        yield Block.of([line for line, _, _ in found], rows)

    table = Table(
        file.label, form, facts, ["head", "relation", "tail"], unreadable="is not a valid statement"
    )
    table.companions["entities"] = Table(file.label, f"{form} labels", names, ["entity", "name"])
    return table


def _check_entities(file: TextFile) -> None:
    """The RDF parser expands entities without bound. Expat limits those that the document uses."""
    with file.path.open("rb") as raw, mmap(raw.fileno(), 0, access=ACCESS_READ) as content:
        if re.search(rb"<!ENTITY[^<]*&(?!amp;|#)", content):
            raise KgexplainError(f"{file.label} defines XML entities by other entities. Save it as Turtle.")
        expat.ParserCreate().ParseFile(raw)


def _line_by_line(file: TextFile) -> Statements:
    def statement(line: str) -> Quad | None:
        try:
            return next(iter(parse(line, RdfFormat.N_QUADS, lenient=True)), None)
        except SyntaxError:
            return None

    for lines, done in file.lines():
        yield [(number, statement(line)) for number, line in lines if not line.startswith("#")], done


def _whole(syntax: RdfFormat, file: TextFile) -> Statements:
    """A statement may span lines, so statements are numbered instead."""
    with _opened(file) as text:
        quads = enumerate(parse(text, syntax, base_iri="file:///", lenient=True), 1)
        anonymous: dict[str, str] = {}
        while batch := list(islice(quads, _BATCH)):
            limits.check(file.label, "rows", batch[-1][0], limits.ROWS)
            yield [(n, _numbered(quad, anonymous)) for n, quad in batch], 0.5


def _results(file: TextFile, syntax: QueryResultsFormat) -> Table:
    with _opened(file) as text:
        names = [each.value for each in cast(QuerySolutions, parse_query_results(text, syntax)).variables]

    def blocks() -> Iterator[Block]:
        with _opened(file) as text:
            solutions = enumerate(cast(QuerySolutions, parse_query_results(text, syntax)), 1)
            while batch := list(islice(solutions, _BATCH)):
                rows = [["" if term is None else _text(term) for term in row] for _, row in batch]
                yield Block.of([n for n, _ in batch], rows, 0.5)

    return Table(file.label, "SPARQL results", blocks, names)


@contextmanager
def _opened(file: TextFile) -> Iterator[TextIO]:
    try:
        with file.path.open(encoding=file.encoding.replace("utf-8", "utf-8-sig")) as text:
            yield text
    except SyntaxError as error:
        raise KgexplainError(f"{file.label} is not valid RDF: {error.msg}.") from error


def _numbered(quad: Quad, seen: dict[str, str]) -> Quad:
    """The parser names `[ … ]` nodes at random. Numbered in order, they are the same in each reading."""
    subject, value = quad.subject, quad.object
    if isinstance(subject, BlankNode):
        subject = BlankNode(seen.setdefault(subject.value, f"b{len(seen)}"))
    if isinstance(value, BlankNode):
        value = BlankNode(seen.setdefault(value.value, f"b{len(seen)}"))
    return Quad(subject, quad.predicate, value)


def _is_label(quad: Quad) -> bool:
    return isinstance(quad.object, Literal) and bool(_LABEL.search(quad.predicate.value))


def _language_rank(label: object) -> int:
    return {"en": 0, "": 1}.get((getattr(label, "language", "") or "").partition("-")[0], 2)


def _text(term: object) -> str:
    return term.value if isinstance(term, NamedNode | Literal) else str(term)
