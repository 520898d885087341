"""The manual's examples run, its links lead somewhere, and its table of settings is the code's."""

import re
import shlex
import shutil
from pathlib import Path
from unittest import mock

import duckdb
import pandas as pd
import pytest
from samples import write_shop

import kgexplain
from kgexplain.models import MODELS, configure

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.M | re.S)
# These need the network, a cluster or a server, and have tests of their own.
ELSEWHERE = re.compile(r"^(make|pip|ray|source|streamlit|kgexplain (app|fetch)) ?|--ray")


@pytest.fixture
def shop(tmp_path, monkeypatch, demo_copy):
    """The working folder, with the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    orders, products = write_shop(tmp_path)
    Path("exports").mkdir()
    shutil.copy(orders, "exports/interactions.csv")
    shutil.copy(products, "exports/items.xlsx")
    with duckdb.connect("shop.duckdb") as con:
        con.from_df(pd.read_excel(products, dtype=str, engine="openpyxl")).to_table("products")
    kgexplain.import_dataset("shop", "exports")
    with mock.patch.dict(MODELS):  # an example registers one
        yield


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=lambda p: p.name)
def test_the_examples_run(page, shop, call):
    names = {}
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", "").splitlines():
            if not ELSEWHERE.search(line):
                program, *arguments = shlex.split(line, comments=True)
                assert program == "kgexplain"
                call(*arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("model", MODELS)
def test_every_setting_is_listed_with_its_default(model):
    listed = re.findall(r"^\| `(\w+)` \|.*?\| (\S+) \|", (ROOT / "docs/models.md").read_text(), re.M)
    for key, default in configure(model, {}).model_dump().items():
        assert (key, "auto" if default is None else str(default).lower()) in listed
