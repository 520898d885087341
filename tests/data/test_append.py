import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kgexplain.data.importing.pipeline import import_dataset
from kgexplain.data.store import adopt_dataset_file, dataset_info, load_dataset
from kgexplain.errors import KgexplainError, NotFoundError

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format1" / "datasets"


@pytest.fixture(scope="module")
def exports():
    """A log in order of time, a product sheet and a customer sheet."""
    rng = np.random.default_rng(0)
    log = pd.DataFrame(
        {
            "who": rng.integers(40, size=600),
            "sku": np.char.add("p", rng.integers(30, size=600).astype(str)),
            "date": pd.date_range("2024-01-01", periods=200).repeat(3),
            "event": rng.choice(["view", "purchase", "return"], 600, p=[0.4, 0.5, 0.1]),
        }
    )
    log = pd.concat([log, log[::50]]).sort_values("date", kind="stable")
    products = pd.DataFrame({"sku": [f"p{n}" for n in range(36)], "price": np.arange(36) + 0.5})
    products = products.assign(name="The " + products.sku, brand=[f"B{n % 12}" for n in range(36)])
    return log, products, pd.DataFrame({"who": range(42), "plan": ["free", "paid"] * 21})


@pytest.mark.parametrize("options", [{}, {"min_user_count": 8, "split": "time", "seed": 3}])
def test_appending_gives_what_one_import_of_everything_gives(imported, exports, options):
    log, products, customers = exports
    options = options | {"columns": {"user": "who"}, "event_weights": {"view": 0.05}}
    whole = imported(interactions=log, items=products, users=customers, **options).report
    outdated = products[:32].assign(brand=products.brand.where(products.index != 31, "B0"))
    first = imported(interactions=log[log.date < "2024-05-01"], items=outdated, users=customers, **options)
    imported(interactions=log[log.date >= "2024-04-01"], append=True)
    assert (
        imported(
            items=products[24:], users=customers if "seed" in options else None, append=True
        ).report.fingerprint
        == whole.fingerprint
    )
    again = imported(interactions=log[log.date >= "2024-06-01"], append=True)
    assert again.report.fingerprint == whole.fingerprint
    assert "counts once" in str(again.report)
    assert load_dataset("shop", first.report.fingerprint).counts == first.report.counts
    assert adopt_dataset_file(again.info.path, "copy").fingerprint == whole.fingerprint


def test_later_rows_undo_earlier_ones_and_weights_can_be_changed(imported):
    header = "user,item,timestamp,event,status\n"
    imported(interactions=header + "a,x,1,buy,paid\na,y,2,buy,paid\na,z,3,view,\na,w,4,buy,paid\n")
    shop = imported(interactions=header + "a,x,1,buy,refunded\na,y,5,return,\n", append=True)
    assert shop.pairs == {("a", "z"), ("a", "w")}
    assert imported(append=True, event_weights={"view": 0}).pairs == {("a", "w")}
    assert imported(append=True, event_weights={"view": 1}).pairs == shop.pairs


@pytest.mark.parametrize("links", [False, True])
def test_facts_are_appended_with_or_without_links(imported, links):
    def graph(*items):
        triples = pd.DataFrame(
            {"head": ["e" * links + item for item in items], "relation": "by", "tail": "A"}
        )
        return {"triples": triples, "links": triples[["head"]].assign(item=items) if links else None}

    columns = {"links.entity": "head"} if links else {}
    whole = imported(interactions="user,item\na,x\na,y\nb,z\n", **graph(*"xyzn"), columns=columns)
    imported(interactions="user,item\na,x\na,y\n", **graph(*"xy"), columns=columns)
    parts = imported(interactions="user,item\na,y\nb,z\n", **graph(*"zn"), append=True)
    assert parts.report.fingerprint == whole.report.fingerprint


def test_rows_that_do_not_fit_the_earlier_ones_are_named(imported, exports):
    log = exports[0].rename(columns={"who": "user"})
    before = imported(interactions=log).report.fingerprint
    with pytest.raises(KgexplainError, match="No item of the interactions frame is in the dataset"):
        imported(interactions=log.assign(sku=log.sku.str[1:]), append=True)
    assert dataset_info("shop").fingerprint == before
    assert "has no times" in str(imported(interactions=log.drop(columns="date"), append=True).report)


def test_a_given_split_stays_and_new_rows_are_for_training(imported):
    imported(interactions="user,item,split\na,x,train\na,y,test\n")
    shop = imported(interactions="user,item\na,y\na,z\n", append=True)
    assert shop.sql("SELECT item, split FROM events ORDER BY 1") == [
        ("x", "train"),
        ("y", "test"),
        ("z", "train"),
    ]


def test_a_dataset_of_format_1_takes_new_rows_and_stays_as_it_was(workspace):
    with pytest.raises(NotFoundError):
        import_dataset("sample", interactions=pd.DataFrame({"user": [1], "item": [1]}), append=True)
    shutil.copytree(FORMAT_1, workspace / "datasets", dirs_exist_ok=True)
    old, content = load_dataset("sample"), dataset_info("sample").path.read_bytes()
    known = old.users.ids[old.user[0]], old.items.ids[old.item[0]], old.timestamp[0]
    rows = pd.DataFrame(
        [known, ("newcomer", "b7", old.timestamp.max())], columns=["user", "item", "timestamp"]
    )
    import_dataset("sample", interactions=rows, append=True)
    new = load_dataset("sample")
    assert new.counts == old.counts | {"users": 31, "interactions": 301}
    assert (len(new.user), new.notes) == (301, old.notes)
    for kind in ("items", "entities", "relations"):
        assert list(getattr(new, kind).names) == list(getattr(old, kind).names)
    assert np.array_equal(new.triples, old.triples)
    assert np.array_equal(new.links, old.links)
    assert dataset_info("sample", old.fingerprint).path.read_bytes() == content
