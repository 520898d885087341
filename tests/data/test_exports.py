"""Model-written exports in the shapes of shops, analytics tools and graph databases."""

import json

import pandas as pd
import pytest

LINES = [(order, order % 5, (order + step) % 6) for order in range(15) for step in (0, 2)]
PAIRS = {(f"u{user}", f"s{item}") for _, user, item in LINES}
LOG = "user,item\nann,Q1\nann,Q2\nbob,Q1\n"


def table(header, rows, mark=","):
    return "\n".join(mark.join(map(str, row)) for row in [header.split(","), *rows]) + "\n"


def weights(shop):
    return shop.column("SELECT weight FROM events ORDER BY user, item, timestamp")


def facts(shop):
    return set(shop.sql("SELECT head, relation, name FROM triples JOIN entities ON id = tail"))


@pytest.mark.parametrize(
    "export",
    [
        table("customer_id,sku,Title", [(n, n, f"Secret {n % 3}") for n in range(30)]),
        table("order,customer_id,sku,Wohin", [(n // 2, n // 4, n, f"Secret {n % 3}") for n in range(40)]),
        table("customer_id,sku,Gemeinde", [(n, n // 2, f"Secret {n // 2 % 3}") for n in range(24)]),
        table("customer_id,sku,x", [(n % 23, n // 2, f"Secret {n // 2 % 3}") for n in range(24)]),
        table("customer_id,sku,x", [(n // 2, n % 36, f"Secret {n * (9 < n < 30) % 3}") for n in range(40)]),
    ],
    ids=[
        "a form of address",
        "each line's recipient",
        "neighbours",
        "one has moved",
        "most live in one town",
    ],
)
def test_weak_evidence_shows_nothing_of_customers(imported, export):
    shop = imported(interactions=export, items=export)
    assert "secret" not in str(shop.sql("SELECT name FROM entities UNION SELECT name FROM items")).lower()


@pytest.mark.parametrize("name", ["Finish", "Lineitem properties"])
def test_an_engraving_is_no_fact_in_a_column_that_is_mostly_the_items(imported, name):
    rows = [(o, u, i, f"For Secret {u}" if i == 0 else ["Matt", "Gloss"][i % 2]) for o, u, i in LINES]
    export = table(
        f"Order,Customer,SKU,{name}", [*rows, (98, 8, 8, "For Secret 0"), (99, 1, 9, "For Secret alone")]
    )
    shop = imported(interactions=export, items=export)
    assert {value for _, _, value in facts(shop)} == {"Matt", "Gloss"}
    assert "Secret" not in str(shop.sql("FROM item_cells"))


def test_contact_details_are_no_attributes(imported, write):
    rows = [(f"u{n}", f"Secret {n % 5}", 5550 + n, "ab"[n % 2], n % 2) for n in range(12)]
    users = write("users.csv", table("id,first_name,phone,tier,accepts_email", rows))
    shop = imported(interactions=table("user,item", PAIRS), users=users)
    assert set(shop.report.attributes) == {"tier", "accepts_email"}


def test_a_lasting_id_replaces_one_that_changes_with_each_order(imported, write):
    log = table("customer_id,product_id", [(f"c{o}", f"s{i}") for o, _, i in LINES])
    users = write(
        "users.csv", table("customer_id,customer_unique_id", {(f"c{o}", f"u{u}") for o, u, _ in LINES})
    )
    assert imported(interactions=log, users=users).pairs == PAIRS
    assert imported(interactions=log, users=users, append=True).pairs == PAIRS
    chosen = imported(interactions=log, users=users, columns={"users.user": "customer_id"})
    assert chosen.report.counts["users"] == 15


def test_guests_and_email_addresses_are_one_user_each(imported):
    log = "customer_id,billing_email,sku\n7,a@x.test,p\n0,b@x.test,p\n0,c@x.test,q\n0,B@X.test,r\n"
    assert imported(interactions=log).pairs == {
        ("7", "p"),
        ("b@x.test", "p"),
        ("b@x.test", "r"),
        ("c@x.test", "q"),
    }


def test_each_users_order_numbers_stand_in_for_times(imported, write):
    orders = write(
        "orders.csv", table("order_id,user_id,order_number", [(o, o % 5, o // 5 + 1) for o in range(15)])
    )
    parts = [
        write(f"lines{n}.csv", table("order_id,product_id", [(o, u) for o, u, _ in lines[::2]]))
        for n, lines in enumerate([LINES[:20], LINES[20:]])
    ]
    shop = imported(interactions=[orders, *parts])
    assert shop.column("SELECT timestamp FROM events WHERE user = '0' ORDER BY 1") == [1, 2, 3]
    assert shop.report.repeats


def test_analytics_events_with_their_items(imported, write):
    names = ["purchase", "add_payment_info", "select_item", "view_item_list"]
    events = [
        {"event_date": "20240301", "event_timestamp": (1709290000 + n) * 10**6, "event_name": names[n % 4]}
        | {"user_pseudo_id": f"u{u}", "items": [{"item_id": f"s{i}", "item_brand": f"Make {i % 2}"}]}
        for n, (_, u, i) in enumerate(LINES)
    ]
    path = write("events.json", "\n".join(map(json.dumps, events)))
    shop = imported(interactions=path, items=path)
    assert facts(shop) == {(f"s{i}", "brand", f"Make {i % 2}") for i in range(6)}
    assert {kind.name: kind.weight for kind in shop.report.event_types} == dict(
        zip(names, [1, 0.5, 0.2, 0], strict=True)
    )
    assert shop.column("SELECT max(timestamp) FROM events") == [1709290029]


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [("clicked", [1, 0], [1, 0]), ("is_read", [True, False], [1, 0.5]), ("purchased", [3, 0], [1, 1])],
)
def test_a_column_of_yes_and_no_says_what_happened(imported, name, cells, expected):
    assert (
        weights(imported(interactions=pd.DataFrame({"user": "u", "item": ["a", "b"], name: cells})))
        == expected
    )


@pytest.mark.parametrize(("name", "back"), [("Qty", "(2)"), ("Menge", "2-"), ("Quantité", "\N{MINUS SIGN}2")])
def test_returns_as_accounts_write_them(imported, name, back):
    rows = [("u", "a", "2024-01-01", 2), ("u", "a", "2024-01-02", back), ("u", "b", "2024-01-01", 1)]
    assert imported(interactions=table(f"user,item,date,{name}", rows, ";")).pairs == {("u", "b")}


def test_refunded_quantities_and_void_orders_do_not_count(imported):
    rows = [("u", "a", 2, 2, ""), ("u", "b", 2, 1, ""), ("u", "c", 1, "", ""), ("u", "d", 1, 0, "storniert")]
    assert weights(imported(interactions=table("user,sku,qty_ordered,qty_refunded,status", rows))) == [
        0,
        1,
        1,
        0,
    ]


@pytest.mark.parametrize(
    "header",
    [
        "Code client,Référence produit,Nom",
        "Código de cliente,ID de producto,x",
        "Patron Barcode,Item Barcode,Patron",
        "author.steamid,appid,x",
        "Username,Diary URI,Year",
        "username,track,artist",
    ],
)
def test_headers_that_need_no_flag(imported, header):
    rows = [(f"u{u}", f"Song no {i}" if "track" in header else f"s{i}", f"x{i % 2}") for _, u, i in LINES]
    assert imported(interactions=table(header, rows)).pairs == {row[:2] for row in rows}


@pytest.mark.parametrize(
    "graph",
    [
        "Source,Target,Type,Label\nQ1,Tea,Directed,kind\nQ2,Tea,Directed,kind\n",
        'm.id,type(r),n.name\n"""Q1""","""kind""","""Tea"""\n"""Q2""","""kind""","""Tea"""\n',
        "item,prop,value\nhttp://www.wikidata.org/entity/Q1,kind,Tea\nhttp://www.wikidata.org/entity/Q2,kind,Tea\n",
    ],
    ids=["Gephi", "Cypher", "Wikidata"],
)
def test_edge_lists(imported, graph):
    assert facts(imported(interactions=LOG, triples=graph)) == {("Q1", "kind", "Tea"), ("Q2", "kind", "Tea")}


def test_a_catalogue_as_a_database_dumps_it(imported):
    sheet = (
        '"id";"title";"authors";"year";"type_no";"type_name";"updated_at"\n'
        '"Q1";"The \\"Oak\\"; a tale";"Pen One, Pen Two";"0";"7";"Novel";"2024-01-01"\n'
        '"Q2";"C:\\";"Pen One";"1999";"8";"Essay";"2024-02-01"\n'
    )
    shop = imported(interactions=LOG, items=sheet)
    assert shop.column("SELECT name FROM items") == ['The "Oak"; a tale', "C:\\"]
    assert {(item, value) for item, _, value in facts(shop)} == {
        *(("Q1", value) for value in ("Pen One", "Pen Two", "Novel")),
        *(("Q2", value) for value in ("Pen One", "1999", "Essay")),
    }
