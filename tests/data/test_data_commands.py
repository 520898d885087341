import json

import pandas as pd
from typer.testing import CliRunner

from kgexplain.cli import app
from kgexplain.errors import KgexplainError


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_import_and_info_print_the_same_counts(write):
    orders = write("orders.csv", "who,sku,stars\na,x,5\na,y,4\nb,x,1\n")
    products = write("products.csv", "sku,brand\nx,Acme\ny,Bolt\n")
    flags = "--interactions", orders, "--items", products, "--column", "user=who", "--min-rating", 4
    result = run("import", "shop", *flags, "--json")
    counts = {"users": 1, "items": 2, "interactions": 2, "entities": 4, "relations": 1, "triples": 2}
    assert json.loads(result.stdout).items() >= counts.items()
    assert "orders.csv, line 4: rated below 4" in result.stderr
    assert json.loads(run("info", "shop", "--json").stdout).items() >= counts.items()
    assert "user = who, item = sku" in run("info", "shop").stdout


def test_mistakes_are_errors_written_for_the_user(tmp_path):
    for arguments, message in {
        ("import", "shop"): "Give a folder",
        ("import", "shop", tmp_path / "nowhere"): "no file or folder",
        ("import", "shop", tmp_path, "--column", "user"): "ROLE=COLUMN",
        ("info", "shop"): "no dataset 'shop'",
        ("fetch", "netflix"): "movielens-100k, lastfm, dbbook",
    }.items():
        error = run(*arguments).exception
        assert isinstance(error, KgexplainError) and message in str(error)


def test_repeated_flags_combine_files_and_every_bad_row_is_written(write, tmp_path):
    one, two = write("jan.csv", "user,item\na,x\n"), write("feb.csv", "user,item\nb,x\n" + "NULL,x\n" * 12)
    result = run("import", "दुकान", "--interactions", one, "--interactions", two)
    assert "2 users" in result.stdout and "pass --items" in result.stdout and "--bad-rows" in result.stderr
    run("info", "दुकान", "--bad-rows", tmp_path / "bad.csv")
    assert pd.read_csv(tmp_path / "bad.csv")["line"].tolist() == list(range(3, 15))
