"""With one export as both tables, nothing of an order or a customer reaches the items."""

import random

import pandas as pd
import pytest


def orders(seed=0, items=12, buyers=15, lines=3):
    """Headers that name nothing hide whose a column is, so that only the values can tell."""
    rng, rows = random.Random(seed), []
    for order in range(40):
        buyer = rng.randrange(buyers)
        for line, item in enumerate(rng.sample(range(items), lines)):
            rows.append(
                {
                    "Order ID": order,
                    "Customer ID": f"c{buyer}",
                    "Name": f"Secret {buyer}",
                    "line": line,
                    "SKU": f"S{item}",
                    "Description": f"Ware no {item}",
                    "a": f"Secret Lane {buyer % 4}",
                    "b": f"Secret courier {order % 3}",
                    "c": "Secret land" if buyer else "Secret isle",
                    "d": f"Shelf {item % 3}",
                    "Unit price": 10 * (item % 3 + 1) + rng.choice([-1, 0, 0, 0, 0, 0, 0, 0, 5]),
                }
            )
    return pd.DataFrame(rows)


def shown(shop):
    return " ".join(
        shop.column(
            "SELECT name FROM entities UNION SELECT name FROM items UNION SELECT value FROM item_cells"
        )
    )


def relations(shop):
    return set(shop.column("SELECT id FROM relations"))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", ["full", "blank continuations", "no order id", "one line an order"])
def test_only_the_items_columns_are_used(imported, seed, form):
    export = orders(seed, lines=1 if form == "one line an order" else 3)
    if form == "blank continuations":
        export.loc[export["line"] > 0, ["Name", "a", "b", "c", "Customer ID"]] = None
    export = export.drop(columns=["line", *["Order ID"] * (form == "no order id")])
    shop = imported(interactions=export, items=export)
    assert "Secret" not in shown(shop)
    assert relations(shop) == {"d", "unit price"}
    assert all(name == f"Ware no {id_[1:]}" for id_, name in shop.sql("SELECT id, name FROM items"))
    assert shop.report.events == len(export)


def test_a_price_that_varies_is_its_median(imported):
    export = orders().drop(columns="line")
    shop = imported(interactions=export, items=export)
    medians = export.groupby("SKU")["Unit price"].median().map("unit price:{:g}".format)
    assert dict(shop.sql("SELECT head, tail FROM triples WHERE relation = 'unit price'")) == medians.to_dict()


def test_single_pieces_show_nothing_of_their_buyers(imported):
    export = orders().drop(columns=["line", "Unit price"])
    export = export.assign(SKU=range(len(export)), Description=[f"Piece {n}" for n in range(len(export))])
    export = export.assign(Material=export.d, d="Secret town of a gift's " + export.d)
    shop = imported(interactions=export, items=export)
    assert "Secret" not in shown(shop) and relations(shop) == {"material"}
    assert "Piece 7" in shown(shop)


def test_one_person_under_two_ids_is_no_evidence(imported):
    rows = [("g1", "x", "Secret 1"), ("g2", "x", "Secret 1")] + [
        (f"u{n}", f"y{n}", f"Secret {n % 3}") for n in range(9)
    ]
    export = pd.DataFrame([*rows, ("u0", "z", "Secret 0")], columns=["user", "item", "Name"])
    export["where"] = export["Name"]
    assert "Secret" not in shown(imported(interactions=export, items=export))


def test_another_export_of_orders_is_judged_too(imported):
    export = orders().drop(columns="line")
    log = export[["Customer ID", "SKU"]].set_axis(["user", "item"], axis=1)
    for sheet in (export, export.drop(columns="Customer ID")):
        shop = imported(interactions=log, items=sheet)
        assert "Secret" not in shown(shop) and "d" in relations(shop)


def test_a_name_that_the_user_chooses_stays_with_a_warning(imported):
    export = orders()
    shop = imported(interactions=export, items=export, columns={"name": "Name"})
    assert "Secret" in shown(shop)
    assert any("named by 'Name', as chosen" in warning for warning in shop.report.warnings)


def test_tags_count_but_an_orders_tags_do_not(imported):
    tags = "user,item,tag\n" + "".join(
        f"u{u},i{i},{'abc'[(u + i) % 3]}\n" for u in range(2) for i in range(6)
    )
    assert imported(interactions="user,item\nu9,i0\nu9,i1\n", items=tags).report.counts["triples"] == 12
    export = orders().drop(columns="line").rename(columns={"b": "Tags"})
    assert "Secret" not in shown(imported(interactions=export, items=export))


def test_a_catalogue_keeps_its_facts_but_not_who_listed_it(imported):
    sheet = pd.DataFrame(
        {"item": range(12), "user": ["Secret 1", "Secret 2"] * 6, "city": ["Oslo", "Bern"] * 6}
    )
    shop = imported(interactions=pd.DataFrame({"user": "ann", "item": range(12)}), items=sheet)
    assert relations(shop) == {"city"}


def test_a_line_that_is_worded_for_its_customer_names_no_item(imported):
    export = orders().drop(columns=["line", "Unit price", "d"]).rename(columns={"Name": "Billing Name"})
    export.loc[export.SKU == "S0", "Description"] = "Ware no 0 " + export["Customer ID"] + " Secret"
    export.loc[export.index[export.SKU == "S1"][0], "Description"] = "Ware no 1, engraved Secret"
    export.loc[export.index[-1], ["SKU", "Description"]] = (
        "once",
        f"Gift for {export['Billing Name'].iloc[-1]}",
    )
    shop = imported(interactions=export, items=export)
    assert "secret" not in shown(shop).lower()
    names = {f"S{n}": f"Ware no {n}" for n in range(12)} | {"once": "once"}
    assert dict(shop.sql("SELECT id, name FROM items")) == names
