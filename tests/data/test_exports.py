"""Model-written exports in the shapes of shops, analytics tools and graph databases."""

import json

import pandas as pd
import pytest

from kgexplain.errors import KgexplainError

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
    with pytest.raises(KgexplainError, match="go by 'customer_unique_id'"):
        imported(interactions=log, append=True)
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


@pytest.mark.parametrize(
    ("header", "cells", "key"),
    [
        ("Item #,SKU", lambda n, i: (n % 2 + 1, f"s{i}"), "SKU"),
        ("item_id,product_id", lambda n, i: (n + 1, i + 1), "product_id"),
        ("asin,parent_asin", lambda n, i: (f"s{i}" + "v" * (n < 3), f"s{i}"), "parent_asin"),
        ("item_name,item_id", lambda n, i: (f"Ware no {i}", i + 1), "item_id"),
    ],
    ids=["a line's place", "a line's id", "a variant's code", "a title"],
)
def test_the_key_that_joins_is_the_products(imported, header, cells, key):
    log = table(f"user,{header}", [(u, *cells(n, i)) for n, (_, u, i) in enumerate(LINES)])
    sheet = table("ID,SKU,Name", [(i + 1, f"s{i}", f"Ware no {i}") for i in range(6)])
    shop = imported(interactions=log, items=sheet)
    assert shop.report.files[0].columns["item"] == key
    assert sorted(shop.column("SELECT name FROM items")) == [f"Ware no {i}" for i in range(6)]


def test_a_shops_database_tables_with_guests(imported, write):
    orders = {(o, u or "NULL", f"u{u}@x.test") for o, u, _ in LINES} - {(1, 1, "u1@x.test")}
    write("db/sales.csv", table("entity_id,customer_id,customer_email", [*orders, (1, "", "u1@x.test")]))
    write("db/sample_submission.csv", "order_id,products\n1,s4 s5\n")
    lines = table("item_id,order_id,sku", [(n, o, f"s{i}") for n, (o, _, i) in enumerate(LINES)])
    shop = imported(write("db/lines.csv", lines).parent)
    assert shop.pairs == {(str(u or "u0@x.test"), f"s{i}") for _, u, i in LINES}


def test_products_without_a_code_go_by_name_unless_one_customer_has_it(imported):
    rows = [(u, f"s{i}" * (i < 3), f"Ware no {i}", f"Shelf {i % 2}") for _, u, i in LINES]
    export = table("Customer ID,SKU,Item,Category", [*rows, (1, "", "Repair for Secret", "Shelf 0")])
    shop = imported(interactions=export, items=export)
    assert {(head, name) for head, _, name in facts(shop)} == {
        (f"s{i}" if i < 3 else f"Ware no {i}", f"Shelf {i % 2}") for i in range(6)
    }
    assert shop.report.events == len(LINES)


def test_ids_as_floats_and_isbns_in_either_case(imported):
    shop = imported(interactions="user,item\n17850.0,034500001x\n17850,034500001X\n12.0,a\n")
    assert shop.pairs == {("17850", "034500001X"), ("12", "a")}
    more = imported(interactions="user,item\n12,b\n13.0,b\n", append=True)
    assert more.pairs == shop.pairs | {("12", "b"), ("13", "b")}
    assert imported(interactions="user,item\n1.0,a\n1.5,a\n").pairs == {("1.0", "a"), ("1.5", "a")}


def test_tags_under_another_code_of_the_items(imported, write):
    write("books/books.csv", table("book_id,site_book_id,title", [(n, 70 + n, f"Book {n}") for n in (1, 2)]))
    write("books/book_tags.csv", "site_book_id,tag_id\n71,5\n72,5\n72,6\n")
    write("books/tags.csv", "tag_id,tag_name\n5,crime\n6,sea\n")
    shop = imported(write("books/ratings.csv", "user_id,book_id\n1,1\n1,2\n").parent)
    assert {(head, name) for head, _, name in facts(shop)} == {("1", "crime"), ("2", "crime"), ("2", "sea")}


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("categories", ["Root/Tea,Root/Sale", "Root/Pots"], {"Root", "Tea", "Sale", "Pots"}),
        ("Categories", ["Home > Tea, Pens\\, Ink", "Home"], {"Home", "Tea", "Pens, Ink"}),
        ("extras", ["color=Red,fabric=Silk|Wool", "color=Tan, dark"], {"Red", "Silk", "Wool", "Tan, dark"}),
        ("series", [["1001", "1002", "1003"], ["1001"]], {"1001", "1002", "1003"}),
        ("detail", ["Jersey top with narrow straps and a straight hem."] * 2, set()),
        ("isbn13", ["9.78e+12", "9.78e+12"], set()),
    ],
)
def test_cells_as_catalogues_write_them(imported, name, cells, expected):
    sheet = pd.DataFrame({"item": ["Q1", "Q2", "Q3"], name: [*cells, None]})
    found = facts(imported(interactions=LOG, items=sheet))
    assert {value for _, relation, value in found if relation != "keyword"} == expected


def test_one_column_in_two_files_has_one_set_of_ranges(imported):
    sheet = pd.DataFrame({"item": [f"Q{n}" for n in range(12)], "price": range(10, 130, 10)})
    whole = imported(interactions=LOG, items=sheet)
    assert facts(imported(interactions=LOG, items=[sheet[::2], sheet[1::2]])) == facts(whole)


WIKI, RDF = "http://www.wikidata.org/entity/", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
XML = f"""<?xml version="1.0"?><!DOCTYPE rdf:RDF [<!ENTITY wd "{WIKI}">]>
<rdf:RDF xmlns:rdf="{RDF}" xmlns:s="http://schema.org/"><rdf:Description rdf:about="&wd;Q1">
<s:name>Oak</s:name><s:maker><rdf:Description rdf:about="&wd;Q9"><s:name>Ann Lee</s:name></rdf:Description>
</s:maker></rdf:Description></rdf:RDF>"""
LINKED = {"@id": f"{WIKI}Q1", "name": "Oak", "maker": {"@id": f"{WIKI}Q9", "name": "Ann Lee"}}
BOUND = {"item": {"type": "uri", "value": f"{WIKI}Q1"}} | {
    f"{name}Label": {"type": "literal", "value": text}
    for name, text in (("item", "Oak"), ("maker", "Ann Lee"))
}


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("triples", XML),
        ("triples", json.dumps({"@context": {"@vocab": "http://schema.org/"}} | LINKED, indent=1)),
        (
            "triples",
            "_id,_labels,movieId,title,name,_start,_end,_type\n"
            "7,:Movie,Q1,Oak,,,,\n8,:Person,,,Ann Lee,,,\n,,,,,7,8,maker\n",
        ),
        ("items", f'?item\t?itemLabel\t?makerLabel\n<{WIKI}Q1>\t"Oak"@en\t"Ann Lee"@en\n'),
        ("items", json.dumps({"head": {"vars": list(BOUND)}, "results": {"bindings": [BOUND]}}, indent=1)),
    ],
    ids=["RDF/XML", "JSON-LD", "titles beside names", "SPARQL TSV", "SPARQL JSON"],
)
def test_graphs_keep_their_names(imported, kind, text):
    (sample,) = imported(interactions=LOG, **{kind: text}).report.samples
    assert (sample.item, sample.name, sample.facts) == ("Q1", "Oak", ["maker: Ann Lee"])


def test_xml_that_is_cut_short_or_nests_entities_is_refused(imported):
    with pytest.raises(KgexplainError, match="damaged or cut short"):
        imported(interactions=LOG, triples=XML[:-20])
    with pytest.raises(KgexplainError, match="entities by other entities"):
        imported(interactions=LOG, triples=XML.replace("]>", '<!ENTITY two "&wd;&wd;">]>'))


def test_months_in_other_languages_and_dates_with_spaces(imported):
    spelled = ["5. März 2024", "mar. 5 mars 2024", "5 de marzo de 2024", "05-mrt-24", "5 марта 2024"]
    spelled += ["Di., 5. Mrz 2024 um 01:00 Uhr CET", "5 de março de 2024 às 00:00", "5 MARCO 2024"]
    spelled += ["05-MAR-24 12.00.00.000000 AM"]
    shop = imported(interactions=pd.DataFrame({"user": "u", "item": range(len(spelled)), "wann": spelled}))
    assert shop.column("SELECT timestamp FROM events") == [1709596800] * len(spelled)
    shop = imported(interactions='user,item,reviewTime\nu,a,"03 5, 2024"\nu,b,"03 25, 2024"\n')
    assert shop.column("SELECT min(timestamp) FROM events") == [1709596800]


@pytest.mark.parametrize(
    ("name", "kept", "back"),
    [("Amount", "$4.50", "-$4.50"), ("Refund date", "", "2024-02-01"), ("state", "complete", "canceled")],
)
def test_other_signs_of_a_purchase_that_does_not_count(imported, name, kept, back):
    rows = [("u", item, "2024-01-01", kept) for item in "abc"[name != "Amount" :]]
    shop = imported(interactions=table(f"user,item,date,{name}", [*rows, ("u", "a", "2024-01-02", back)]))
    assert shop.pairs == {("u", "b"), ("u", "c")}


@pytest.mark.parametrize("returns", ["user,item,return_date\nann,Q2,2024-01-02\n", "user,item\nann,Q2\n"])
def test_a_file_of_returns_undoes_purchases(imported, write, returns):
    orders = write("orders.csv", "user,item,date\nann,Q1,2024-01-01\nann,Q2,2024-01-01\n")
    assert imported(interactions=[orders, write("returns-2024.csv", returns)]).pairs == {("ann", "Q1")}


def test_an_append_reads_every_status_column(imported):
    header = "user,item,status,Cancelled at\n"
    imported(interactions=header + "a,x,paid,\n")
    shop = imported(interactions=header + "a,y,paid,2024-01-01\na,z,paid,\n", append=True)
    assert shop.pairs == {("a", "x"), ("a", "z")}


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("day,month,year", ["5,3,2024", "6,3,2024"], [1709596800, 1709683200]),
        ("timestamp", [1709596800, 1709683200000], [1709596800, 1709683200]),
        ("DAY", [1, 711], [1, 711]),
    ],
)
def test_times_in_parts_and_in_changing_units(imported, header, cells, expected):
    shop = imported(interactions=table(f"user,item,{header}", zip("uu", "ab", cells, strict=True)))
    assert shop.column("SELECT timestamp FROM events ORDER BY item") == expected


def test_a_database_with_staff_albums_and_counts_of_listeners(imported, write):
    write("db/tracks.csv", "TrackId,Name,AlbumId,listeners\n1,Dawn,7,30\n2,Dusk,7,30\n3,Noon,8,30\n")
    write("db/albums.csv", "AlbumId,Title\n7,Skies\n8,Suns\n")
    write("db/customers.csv", "CustomerId,City\n1,Oslo\n")
    write("db/employees.csv", "EmployeeId,FirstName,Email\n1,Secret,s@x.test\n")
    shop = imported(write("db/plays.csv", "CustomerId,TrackId\n1,1\n1,2\n").parent)
    assert facts(shop) == {("1", "album", "Skies"), ("2", "album", "Skies"), ("3", "album", "Suns")}
    assert (shop.report.not_read, shop.report.counts["users"]) == (["employees.csv"], 1)


def test_related_items_are_shown_by_name(imported):
    sheet = pd.DataFrame(
        {"item": ["Q1", "Q2"], "title": ["Oak", "Elm"], "also_buy": [["Q2", "gone"], ["Q2"]]}
    )
    assert {name for _, _, name in facts(imported(interactions=LOG, items=sheet))} == {"Elm", "gone"}
