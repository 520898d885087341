"""The formats that this field keeps its data in, and times in any spelling."""

import bz2
import io
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from decimal import Decimal

import openpyxl
import pandas as pd
import pytest

from kgexplain.errors import KgexplainError

ROWS = [("ann", "1"), ("ann", "20"), ("bob", "1")]
RECORDS = [{"user": {"id": user}, "item": int(item)} for user, item in ROWS]


def ods(rows, repeat=""):
    spaces = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    cell = '<table:table-cell office:value-type="string" {}><text:p>{}</text:p></table:table-cell>'
    body = "".join(
        f"<table:table-row {repeat.format('rows')}>"
        + "".join(cell.format(repeat.format("columns"), each) for each in row)
        + "</table:table-row>"
        for row in rows
    )
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="S">'
            f"{body}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return packed.getvalue()


SAVED = {
    "array": json.dumps(RECORDS),
    "indented wrapper": json.dumps({"count": 3, "data": RECORDS}, indent=2),
    "array of lines": "[\n" + ",\n".join(map(json.dumps, RECORDS)) + "\n]",
    "python lines": "\n".join(map(str, RECORDS)),
    "orders with lines": json.dumps(
        {
            "orders": [
                {
                    "id": 7,
                    "customer": {"id": "ann"},
                    "line_items": [{"id": 5, "sku": 1}, {"id": 6, "sku": 20}],
                },
                {"id": 8, "customer": {"id": "bob"}, "line_items": [{"id": 9, "sku": 1}]},
            ]
        }
    ),
    "pandas' json": pd.DataFrame(ROWS, columns=["user", "item"]).to_json(),
    "pandas' split json": pd.DataFrame(ROWS, columns=["user", "item"]).to_json(orient="split"),
    "matrix of respondents": "Who,1,20,Up\nann,4,5,\nbob,2,,\n",
    "ods": ods([("user", "item"), *ROWS]),
    "bzip2": bz2.compress(b"user,item\nann,1\nann,20\nbob,1\n"),
    "decimals": pd.DataFrame(
        [(u, Decimal(f"{i}.000000000")) for u, i in ROWS], columns=["user", "item"]
    ).to_parquet(),
    "structs": pd.DataFrame(RECORDS).to_parquet(),
    "matrix": "user,1,20,3\nann,4,5,\nbob,2,,NA\n",
    "matrix of flags": ",1,20,3\nann,1,1,0\nbob,1,0,0\n",
    "matrix by item": "Title\n\nsku,ann,bob,cy\n1,x,x,\n20,x,,\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_every_format_gives_the_same_pairs(imported, write, form):
    assert imported(interactions=write("log", SAVED[form])).pairs == set(ROWS)


def test_sqlite_and_partitioned_parquet(imported, tmp_path):
    with closing(sqlite3.connect(database := tmp_path / "it's #1?.db")) as con, con:
        con.executescript('CREATE TABLE "a ""log""" (user, item); CREATE TABLE notes (text)')
        con.executemany('INSERT INTO "a ""log""" VALUES (?, ?)', [("ann", 1.0), ("ann", 20), ("bob", "1")])
    assert imported(database).pairs == imported(interactions=database).pairs == set(ROWS)
    pd.DataFrame(ROWS, columns=["user", "item"]).to_parquet(
        parts := tmp_path / "x/log", partition_cols=["user"]
    )
    (parts / "_SUCCESS").touch()
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "x")
    for tables in (
        {"interactions": parts},
        {"folder": parts},
        {"folder": parts.parent},
        {"interactions": archive},
    ):
        assert imported(**tables).pairs == set(ROWS)


def test_a_hidden_sheet_is_read_only_by_name(imported, tmp_path):
    book = openpyxl.Workbook()
    for sheet, rows in ((book.active, ROWS), (book.create_sheet("interactions"), [("old", "old")])):
        for row in [("user", "item"), *rows]:
            sheet.append(row)
    book["interactions"].sheet_state = "hidden"
    book.save(path := tmp_path / "shop.xlsx")
    assert imported(path).pairs == imported(interactions=path).pairs == set(ROWS)
    assert imported(interactions=f"{path}#interactions").pairs == {("old", "old")}


def test_a_small_ods_that_repeats_hugely_is_refused(imported):
    with pytest.raises(KgexplainError, match="cells a sheet"):
        imported(interactions=ods([["x"]], 'table:number-{}-repeated="16000"'))


def test_a_long_table_of_numbers_is_no_matrix(imported):
    assert imported(interactions="1::7::5::90\n2::8::4::91\n3::7::4::92\n").pairs == {
        ("1", "7"),
        ("2", "8"),
        ("3", "7"),
    }
    assert imported(interactions="user,item,rating,day\n1,2,3,4\n2,3,4,5\n").pairs == {("1", "2"), ("2", "3")}


LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"
GRAPHS = {
    "n-triples": f"""# films
<http://x/1>\t<http://x/by> <http://x/d> .
<http://x/d> <http://x/bornIn> "Z\\u00FCrich, \\"CH\\""@en .
<http://x/1> {LABEL} "Salzweg"@de .
<http://x/1> {LABEL} "Salt Road"@en .
<http://x/1> <http://x/abstract> "{"words " * 50}" .
<http://x/1> <http://x/broken
""",
    "turtle": f"""@prefix x: <http://x/> .
x:1 x:by x:d ; {LABEL} "Salzweg"@de, "Salt Road"@en ; x:abstract "{"words " * 50}" .
x:d x:bornIn '''Zürich, "CH"''' .
""",
}


@pytest.mark.parametrize("form", GRAPHS)
def test_rdf(imported, form):
    shop = imported(interactions="user,item\nann,<http://x/1>\n", triples=GRAPHS[form].encode("utf-8-sig"))
    assert set(shop.sql("SELECT head, tail FROM triples")) == {
        ("http://x/1", "http://x/d"),
        ("http://x/d", 'Zürich, "CH"'),
    }
    assert shop.column("SELECT name FROM items") == ["Salt Road"]
    assert [line for _, line, _ in shop.aside] == {"n-triples": [6, 7], "turtle": [4]}[form]


def test_neo4j(imported, write):
    log, facts = (
        "user,item\nann,1\nann,2\n",
        "SELECT i.name || ' ' || e.name FROM links JOIN triples ON head = entity "
        "JOIN items i ON i.id = item JOIN entities e ON e.id = tail",
    )
    apoc = "_id,_labels,movieId,name,_start,_end,_type\n0,:Movie,2,Up,,,\n1,:Movie,1,Heat,,,\n"
    apoc += "2,:Genre,,Crime,,,\n3,:User,,Secret,,,\n,,,,1,2,IN_GENRE\n,,,,3,1,RATED\n"
    assert imported(interactions=log, triples=apoc).column(facts) == ["Heat Crime"]
    nodes = [
        {"type": "node", "id": id_, "labels": ["Thing"], "properties": {"name": name}}
        for id_, name in (("1", "Heat"), ("g", "Crime"))
    ]
    edge = {"type": "relationship", "id": "0", "label": "IN", "start": {"id": "1"}, "end": {"id": "g"}}
    assert imported(interactions=log, triples="\n".join(map(json.dumps, [*nodes, edge]))).column(facts) == [
        "Heat Crime"
    ]
    named = [
        write("m.csv", "movieId:ID(Movie),title,:LABEL\n1,Heat,Movie\n"),
        write("g.csv", ":ID(Genre),name\n2,Crime\n"),
    ]
    edges = ":START_ID(Movie),:END_ID(Genre),:TYPE\n1,2,IN_GENRE\n"
    assert imported(interactions=log, triples=edges, entities=named).column(facts) == ["Heat Crime"]


@pytest.mark.parametrize("index", [True, False])
def test_the_numbers_that_pandas_writes_above_triples_are_no_fact(imported, index):
    triples = pd.DataFrame([("a", "is", "x"), ("b", "is", "y")])
    shop = imported(interactions="user,item\nu,a\n", triples=triples.to_csv(index=index))
    assert shop.sql("FROM triples ORDER BY ALL") == [("a", "is", "x"), ("b", "is", "y")]


def test_a_querys_labels_name_its_triples(imported):
    triples = "item,itemLabel,property,propertyLabel,value,valueLabel\nQ1,Up,P136,genre,Q9,Comedy\n"
    shop = imported(interactions="user,item\nann,Q1\n", triples=triples)
    assert "Up [Q1]: genre: Comedy" in str(shop.report)


def test_a_clock_in_a_column_of_its_own_joins_the_date(imported):
    shop = imported(interactions="user,item,Date,Time\na,b,1970-01-02,1:30 PM\n")
    assert shop.column("SELECT timestamp FROM interactions") == [37.5 * 3600]


def test_times_in_any_spelling(imported):
    same = [
        "2024-03-13 10:00:00 -0400",
        "2024-03-13 10:00:00.000 -04:00",
        "2024-03-13T19:30+0530",
        "2024-03-13 2:00 PM",
        "2024-03-13 14:00:00 UTC",
        "2024-03-13 10:00:00 EDT",
        "2024-03-13 15:00 Europe/Berlin",
        "3/13/2024 7:00:00 a.m. PT",
        "March 13th, 2024 at 2pm",
        "Mar 13, 2024, 2:00\N{NARROW NO-BREAK SPACE}PM",
        "Wed, 13 Mar 2024 15:00:00 +0100",
        "Wed Mar 13 14:00:00 +0000 2024",
        "Wed Mar 13 2024 16:00:00 GMT+0200 (Eastern European Standard Time)",
        "2024-03-14 12:00 AM GMT+10",
        "13/Mar/2024:14:00:00 +0000",
        "2024年3月13日 14:00",
    ]
    unread = ["14:00", "March", "2024-02-30", "2024-03-13 14:00 XYZT", "2024-03-13 14:61"]
    log = pd.DataFrame({"user": "a", "item": same + unread, "date": same + unread})
    times = imported(interactions=log, split="random", items=log[["item"]].assign(x=1)).sql(
        "SELECT item, timestamp FROM interactions"
    )
    assert dict(times) == dict.fromkeys(same, pd.Timestamp("2024-03-13 14:00Z").timestamp()) | dict.fromkeys(
        unread
    )
