"""Seeded checks of the parsers written here: against a reference, and on damaged input."""

import csv
import io
import json
import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

import pandas as pd
import pytest

from kgexplain.data.importing.facts.nested import read_list
from kgexplain.data.importing.reading import text
from kgexplain.data.importing.reading.header import guess_header
from kgexplain.data.importing.reading.shapes import reshaped
from kgexplain.data.importing.reading.sources import Opener, reading
from kgexplain.errors import KgexplainError

PIECES = [
    *"ab1 ,;|\t\"'[]{}<>:=\\.é&#",
    "\n",
    '""',
    "NULL",
    "\0",
    "0,1,2",
    "_:b",
    "\\ud83d",
    "1e999",
    "&amp;",
    "10:00",
]
SAMPLES = {
    "interactions": [
        'user,item,date,rating\na,"x y",13/03/2024 10:00 PM EST,4\n'
        'b,"[1, 2]",2024-03-14 10:00:00 -0400,"4,5"\n',
        '[{"user": {"id": "a"}, "lines": [{"sku": 1}, {"sku": 2}]},\n'
        '{"user": {"id": "b"}, "lines": [{"sku": 1}]}]',
        "user,x,y,z\na,1,,3\nb,,2,3\nc,4,5,\n",
    ],
    "items": [
        'Handle,Title,SKU,Option1 Name,Option1 Value,Tags\nh,Tea,x,Size,M,"a > b, c"\nh,,y,,L,\n',
        "{'item': 'x', 'genres': [{'id': 1, 'name': 'A'}], 'price': 1.5}\n"
        "{'item': 'y', 'genres': [], 'price': 2}\n",
        "order,user,item,name,price\n1,a,x,Tea,1\n1,a,y,Jam,2\n2,b,x,Tea,3\n",
    ],
    "triples": [
        '<http://a> <http://p> "v"@en .\n<http://a> <http://www.w3.org/2000/01/rdf-schema#label> "A" .\n',
        "@prefix e: <http://e/> .\ne:x e:p [ e:q 1 ] ; a e:T .\n",
        "_id,_labels,name,_start,_end,_type\nx,:Film,Up,,,\n,,,x,y,IN\n",
    ],
}


def damaged(rng, sample):
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(sample) + 1)
        sample = sample[:at] + rng.choice([*PIECES, ""]) + sample[at + rng.choice([0, 0, 1, 3, 30]) :]
    return sample


def cases(seed, count):
    rng = random.Random(seed)
    return [
        (kind, damaged(rng, sample)) for kind in SAMPLES for sample in SAMPLES[kind] for _ in range(count)
    ]


def test_what_the_csv_module_writes_is_read_back(write, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_CHUNK", 200)
    rng = random.Random(0)
    pieces = ["a", "é", "7", " b", ", ", ";", "|", '"', '""', "\nc"]
    for _ in range(60):
        rows = [["user", "item", "note", "more"]]
        rows += [
            [f"u{n}", *("x" + "".join(rng.choices(pieces, k=rng.randrange(3))) + "y" for _ in range(3))]
            for n in range(30)
        ]
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(saved := io.StringIO(), delimiter=rng.choice(",;|"), quoting=quoting).writerows(rows)
        table = Opener(tmp_path).table(write("t.csv", saved.getvalue()))
        assert [row for block in table.blocks() for row in block.cells.to_pylist()] == rows


def test_times_are_what_strftime_wrote(imported):
    rng = random.Random(1)
    days = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%a, %d %b %Y"]
    clocks = [" %H:%M:%S", " %I:%M:%S %p", ", %H:%M:%S.000", " %I:%M:%S%p"]
    written = {}
    for _ in range(600):
        zone = rng.choice(["", " %z", " GMT%z"])
        offset = timezone(timedelta(minutes=30 * rng.randrange(-24, 27))) if zone else UTC
        moment = datetime.fromtimestamp(rng.randrange(2**31), offset)
        written[moment.strftime(rng.choice(days) + rng.choice(clocks) + zone)] = moment.timestamp()
    log = pd.DataFrame({"user": "a", "item": range(len(written)), "date": list(written)})
    read = imported(interactions=log, split="random").column(
        "SELECT timestamp FROM interactions ORDER BY item::INT"
    )
    assert dict(zip(written, read, strict=True)) == written


def test_lists_are_what_json_and_python_wrote():
    rng = random.Random(2)
    for _ in range(2000):
        values = ["".join(rng.choices(PIECES, k=3)) for _ in range(rng.randrange(4))]
        assert read_list(json.dumps(values)) == read_list(repr(values)) == values
        read_list(damaged(rng, repr(values)))


def test_damaged_files_are_read_or_refused_with_a_message(write, tmp_path):
    read = 0
    for kind, content in cases(3, 60):
        with suppress(KgexplainError), reading("t"):
            table = reshaped(Opener(tmp_path).table(write("t", content), kind), kind)
            guess_header(table, kind, {})
            assert all(len(block.lines) == len(block.cells) for block in table.blocks())
            read += 1
    assert read > 250


@pytest.mark.parametrize("case", cases(4, 2))
def test_damaged_tables_are_imported_with_every_row_counted_or_refused(imported, write, case):
    kind, content = case
    with suppress(KgexplainError):  # the fixture checks the tallies
        imported(**{"interactions": "user,item\na,x\nb,y\n", kind: write("t", content)}, allow_unlinked=True)
