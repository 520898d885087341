"""Files as people save them give the clean result, or a message that names the cause."""

import gzip
import io
import zipfile
from datetime import UTC, datetime

import duckdb
import openpyxl
import pandas as pd
import pytest

from kgexplain.data import limits
from kgexplain.data.importing.pipeline import AmbiguousError, TableIn
from kgexplain.data.importing.reading import text
from kgexplain.errors import KgexplainError

CLEAN = "user,item,rating,timestamp\nZoë B,007,4.5,2024-01-31\nNA,1e5,3,2024-02-01\nNA,007,2.5,2024-03-15\n"


def seconds(*date):
    return datetime(*date, tzinfo=UTC).timestamp()


ROWS = {
    ("Zoë B", "007", 4.5, seconds(2024, 1, 31)),
    ("NA", "1e5", 3.0, seconds(2024, 2, 1)),
    ("NA", "007", 2.5, seconds(2024, 3, 15)),
}


def rows(shop):
    return set(shop.sql("SELECT user, item, rating, timestamp FROM interactions"))


def frame():
    table = pd.read_csv(io.StringIO(CLEAN), dtype={"item": str}, keep_default_na=False)
    return table.assign(timestamp=pd.to_datetime(table["timestamp"]))


def dated(*dates):
    return (
        CLEAN.replace("2024-01-31", dates[0]).replace("2024-02-01", dates[1]).replace("2024-03-15", dates[2])
    )


def zipped(**members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


SAVED = {
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 and tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "german excel": ("sep=;\n" + dated("31.01.2024", "01.02.2024", "15.03.2024"))
    .replace(",", ";")
    .replace(".5", ",5")
    .encode("cp1252"),
    "title, blanks and total": f"Orders, by customer\n\n{CLEAN}  \n,,,\nTotal,3,10,\n",
    "spaces and decomposed accents": CLEAN.replace(",", " , ").replace("ë ", "e\u0308\xa0"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "usual names": CLEAN.replace("user,item,rating,timestamp", "Customer ID,Book_ID,Stars,Order Date"),
    "trailing separators": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "movielens": dated("1706659200", "1706745600", "1710460800").partition("\n")[2].replace(",", "::"),
    "us dates": dated("1/31/24 12:00 AM", "2/1/24 12:00 AM", "3/15/24 12:00 AM"),
    "month names": dated("31 Jan 2024", '"February 1, 2024"', "15-Mar-24"),
    "zones": dated("2024-01-31T01:00:00+01:00", "2024/02/01", "2024-03-15T00:00:00Z"),
    "serial days": dated("45322", "45323", "45366"),
    "packed dates": dated("20240131", "20240201", "20240315"),
    "milliseconds": dated("1706659200000", "1706745600000", "1710460800000"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(**{"export/orders.csv": CLEAN, "__MACOSX/._orders.csv": "x", "README.txt": "Hello"}),
    "json lines": frame().to_json(orient="records", lines=True, date_format="iso"),
    "parquet": frame().to_parquet(),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_rows(imported, form):
    assert rows(imported(interactions=SAVED[form])) == ROWS


def test_frames_workbooks_and_databases_give_the_same_rows(imported, tmp_path):
    with pd.ExcelWriter(book := tmp_path / "shop.xlsx") as writer:
        pd.DataFrame({"Notes": ["Exported on Monday"]}).to_excel(writer, sheet_name="About", index=False)
        frame().to_excel(writer, sheet_name="Orders", index=False, startrow=2, startcol=1)
    with duckdb.connect(database := tmp_path / "it's.duckdb") as con:
        con.register("frame", frame())
        con.execute('CREATE TABLE "all ""orders""" AS FROM frame; CREATE TABLE old AS FROM frame LIMIT 1')
    for source in (
        frame().astype({"item": "category"}).set_index("user"),
        book,
        TableIn(database, 'all "orders"'),
    ):
        assert rows(imported(interactions=source)) == ROWS
    assert len(rows(imported(interactions=f"{database}#old"))) == 1
    with pytest.raises(AmbiguousError, match="several tables") as caught:
        imported(interactions=database)
    assert "old" in caught.value.choices


def test_a_merged_cell_holds_for_all_its_rows(imported, tmp_path):
    book = openpyxl.Workbook()
    for row in (["user", "item"], ["ann", 1], [None, 2], ["bob", 1]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "merged.xlsx")
    assert imported(interactions=tmp_path / "merged.xlsx").pairs == {("ann", "1"), ("ann", "2"), ("bob", "1")}


def test_a_value_that_could_name_a_column_is_not_the_header(imported):
    shop = imported(interactions=CLEAN, items="ref,kind\n007,Book\n1e5,Book\n")
    assert shop.report.files[1].columns == {"item": "ref"} and not shop.aside


def test_typed_ids_are_spelled_as_a_person_would(imported):
    shop = imported(interactions=pd.DataFrame({"user": [1.0, None, 2.0, 3.0], "item": [7, "a", 8.0, pd.NA]}))
    assert shop.pairs == {("1", "7"), ("2", "8")}
    assert [(line, reason) for _, line, reason in shop.aside] == [(2, "has no user"), (4, "has no item")]


def test_late_rows_keep_their_spelling_encoding_and_line(imported, monkeypatch):
    monkeypatch.setattr(text, "_CHUNK", 500_000)
    numeric = "".join(f"{n},{n % 50},{'x' * 30}\n" for n in range(30_000))
    late = '007,1e5,"two\nlines"\n1,2,3,4\n\n5\nuser,item,note\nRené,NA,\n'
    shop = imported(interactions=f"user,item,note\n{numeric}{late}".encode("cp1252"))
    assert {("007", "1e5"), ("7", "7"), ("René", "NA")} < shop.pairs
    assert [(line, reason) for _, line, reason in shop.aside] == [
        (30_004, "has more cells than the header"),
        (30_006, "has too few cells"),
        (30_007, "repeats the header"),
    ]
    assert any("007 / 7" in warning for warning in shop.report.warnings)


def test_a_quoted_cell_may_cross_chunks(imported, monkeypatch):
    monkeypatch.setattr(text, "_CHUNK", 25)
    names = {"007": 'A "long",\nlong\n\nname, really', "1e5": "Short"}
    items = pd.DataFrame(names.items(), columns=["item", "name"]).to_csv(index=False)
    assert dict(imported(interactions=CLEAN, items=items).sql("SELECT id, name FROM items")) == names


def test_stray_quotes_in_tab_separated_titles_swallow_nothing(imported):
    names = ['"Weird Al" Yankovic', '"Unclosed', "Plain", 'The 12"', '"Say ""hi"""']
    shop = imported(
        interactions="user,item\n" + "".join(f"u,{n}\n" for n in range(5)),
        items="item\ttitle\n" + "".join(f"{n}\t{name}\n" for n, name in enumerate(names)),
    )
    assert shop.column("SELECT name FROM items") == [*names[:4], 'Say "hi"']


def test_rows_between_stray_quotes_are_read_and_counted(imported):
    shop = imported(
        interactions='user,item,note\na,b,fine\na,c,"big\nd,e,the 12"\nf,g,"Flat 1\nLane, Town, Land"\n'
    )
    assert shop.pairs == {("a", "b"), ("a", "c"), ("d", "e"), ("f", "g")}
    assert "line 3: a stray quote" in shop.report.warnings[0] and "All 2 such" in shop.report.warnings[0]


def test_headerless_triples_keep_their_first_row(imported):
    triples = "Alien\tgenre\tHorror\nHeat\tgenre\tCrime\nUp\tgenre\tComedy\n"
    assert imported(interactions="user,item\nann,Alien\n", triples=triples).report.counts["triples"] == 3


@pytest.mark.parametrize(
    ("table", "message", "answer", "row"),
    [
        (
            "user,item,date\na,b,01/02/2024\n",
            "line 2: '01/02/2024'",
            {"date_order": "day-first"},
            (None, seconds(2024, 2, 1)),
        ),
        ('user,item,rating\na,b,"1,234"\n', "line 2: '1,234'", {"decimal": ","}, (1.234, None)),
        ("196\t242\t3\n", "no header", {"columns": {"user": 1, "item": 2, "rating": 3}}, (3, None)),
        (
            "who,what\na,b\n",
            "columns are who, what",
            {"columns": {"user": "WHO", "item": "what"}},
            (None, None),
        ),
        (
            "buyer,movie_id,book_id\na,b,c\n",
            "'movie_id' or 'book_id'",
            {"columns": {"item": 3}},
            (None, None),
        ),
    ],
)
def test_what_is_ambiguous_is_asked_and_can_be_answered(imported, table, message, answer, row):
    with pytest.raises(AmbiguousError, match=message) as caught:
        imported(interactions=table)
    assert caught.value.option in answer
    assert imported(interactions=table, **answer).sql("SELECT rating, timestamp FROM interactions") == [row]


def test_an_unreadable_rating_is_unknown_and_named(imported):
    shop = imported(interactions='user,item,rating\na,b,about 4\na,c,"1.234,5"\na,d,"4,5"\n')
    assert shop.column("SELECT rating FROM interactions ORDER BY item") == [None, 1234.5, 4.5]
    assert "line 2: 'about 4'" in shop.report.warnings[0]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (b"", {}, "is empty"),
        ("user,item\n", {}, "No rows"),
        ("user,item\na,\nb,\n", {}, "'item' is empty"),
        ("user,item,rating\n" + "a,b,4,5\n" * 9, {}, "decimal comma"),
        ("user,item,date\na,b,31/01/2024\na,c,01/31/2024\n", {}, "line 3 has '01/31/2024'"),
        ("user,item,split\n" + "a,b,holdout\n" * 9, {}, "'holdout'"),
        ('[{"user": 1, "item": 2},\n', {}, "not valid JSON"),
        (SAVED["parquet"][:-20], {}, "damaged"),
        (SAVED["gzip"][:-20], {}, "damaged"),
        (SAVED["zip"][:-20], {}, "damaged"),
        (bytes(range(256)), {}, "not a table"),
        (CLEAN, {"encoding": "ascii"}, "cannot be read as ascii"),
        (CLEAN, {"columns": {"rating": "stras"}}, "No table has a column 'stras'"),
        (CLEAN, {"columns": {"person": "user"}}, "Roles are user, item"),
        (CLEAN, {"split": "loo"}, "leave-last-out"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_faults_name_their_cause(imported, workspace, table, options, message):
    with pytest.raises(KgexplainError, match=message):
        imported(interactions=table, **options)
    assert not list(workspace.glob("datasets/*"))


@pytest.mark.parametrize(
    ("limit", "form"),
    [
        ("FILE_BYTES", "bom and crlf"),
        ("ROWS", "bom and crlf"),
        ("ROWS", "parquet"),
        ("COLUMNS", "bom and crlf"),
        ("ARCHIVE_FILES", "zip"),
    ],
)
def test_input_past_a_limit_is_refused(imported, monkeypatch, limit, form):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(KgexplainError, match="limit of 2 "):
        imported(interactions=SAVED[form])


def test_archives_that_unpack_hugely_and_endless_lines_are_refused(imported, monkeypatch):
    monkeypatch.setattr(limits, "PACKING_RATIO_FROM", 10**6)
    endless = b"a" * 13_000_000
    for table in (gzip.compress(endless), zipped(big=endless), endless):
        with pytest.raises(KgexplainError, match="limit of"):
            imported(interactions=table)


def test_a_stray_cell_at_the_end_of_a_sheet_is_refused(imported, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "user", "oops"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(KgexplainError, match="cells a sheet"):
        imported(interactions=tmp_path / "far.xlsx")
