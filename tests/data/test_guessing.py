"""Columns and kinds of tables are guessed from headers and values, and a choice always stands."""

import pandas as pd
import pytest

from kgexplain.data import stats
from kgexplain.data.importing.loading import Input
from kgexplain.data.importing.pipeline import AmbiguousError
from kgexplain.data.importing.plain import read_table
from kgexplain.data.importing.preview import guess_columns, guess_kinds
from kgexplain.errors import Hint, KgexplainError

N = range(24)


def frame(**columns):
    return pd.DataFrame({name: [cell(n) for n in N] for name, cell in columns.items()})


def mapped(shop):
    return [file.columns for file in shop.report.files]


@pytest.mark.parametrize(
    ("user", "item"),
    [
        ("household_id", "Lineitem sku"),
        ("user_ids", "product_ids"),
        ("fk_customer_id", "dim_product_key"),
        ("ID_CLIENTE", "id_producto"),
        ("Kundennummer", "Artikelnummer"),
        ("user_pseudo_id", "wine_id"),
        ("holder_no", "ISBN"),
    ],
)
def test_usual_headers_need_no_flag(imported, user, item):
    others = {"order_id": lambda n: n // 2, "order_item_id": lambda n: n % 2, "seller_id": lambda n: n % 3}
    log = frame(**others, **{user: lambda n: n % 5, item: lambda n: n % 7})
    assert mapped(imported(interactions=log)) == [{"user": user, "item": item}]


def test_values_overrule_a_header(imported):
    log = frame(
        customer_id=lambda n: n if n < 3 else None,
        email=lambda n: f"b{n % 4}@example.invalid",
        item=lambda n: f"Green tea {n % 5}",
        sku=lambda n: f"T{n % 5}",
        birthday=lambda n: f"199{n % 4}-01-01",
        time=lambda n: "morning",
        t_dat=lambda n: f"2024-03-{n + 1:02}",
        label=lambda n: "Blue Note",
    )
    assert mapped(imported(interactions=log)) == [{"user": "email", "item": "sku", "timestamp": "t_dat"}]


def test_a_line_number_is_no_item(imported):
    log = frame(
        **{"Email (Billing)": lambda n: n % 5, "Item #": lambda n: n % 2 + 1, "SKU": lambda n: n % 11}
    )
    assert mapped(imported(interactions=log)) == [{"user": "Email (Billing)", "item": "SKU"}]


def test_a_sheet_of_flags_is_a_matrix_only_where_there_is_no_log():
    flags = frame(movieId=str, Action=lambda n: n % 2, Comedy=lambda n: n % 3 % 2, Drama=lambda n: 1)
    assert guess_kinds({"a": flags, "b": frame(user=str, item=str)}) == {"a": "items", "b": "interactions"}
    assert guess_kinds({"a": flags.rename(columns={"movieId": "user"})}) == {"a": "interactions"}


def test_the_key_is_what_joins_and_the_page_guesses_alike(imported):
    log = frame(user=lambda n: n % 4, product=lambda n: f"K-{n % 12}", category=lambda n: "ab"[n % 2])
    sheet = frame(
        id=lambda n: n,
        category=lambda n: "ab"[n % 2],
        Ref=lambda n: f"K-{n}",
        Bezeichnung=lambda n: f"Tee {n}",
    )
    expected = [{"user": "user", "item": "product"}, {"item": "Ref", "name": "Bezeichnung"}]
    assert mapped(imported(interactions=log, items=sheet)) == expected
    guesses = guess_columns([Input("interactions", log), Input("items", sheet)])
    assert [{role: each.names[n] for role, n in each.roles.items()} for each in guesses] == expected


def test_a_stock_count_or_a_title_never_beats_a_key(imported):
    log = frame(user=lambda n: n % 4, product_id=lambda n: n % 12, title=lambda n: f"Tea {n % 12}")
    sheet = frame(stock=lambda n: 23 - n, title=lambda n: f"Tea {n}", id=lambda n: n + 2)
    assert mapped(imported(interactions=log, items=sheet))[1] == {"item": "id", "name": "title"}
    with pytest.raises(AmbiguousError, match="Only 0 of the 12 items"):
        imported(interactions=log.drop(columns="title"), items=sheet.assign(id=sheet["id"] + 500))
    chosen = imported(interactions=log, items=sheet, columns={"items.item": "stock", "name": ""})
    assert mapped(chosen)[1] == {"item": "stock"}


@pytest.mark.parametrize("name", ["Description", "filmLabel", "Wie es heisst"])
def test_the_name_is_what_reads_as_one_name_an_item(imported, name):
    sheet = frame(film=str, directorLabel=lambda n: f"Director no {n}", **{name: lambda n: f"Salt Road {n}"})
    sheet["summary"] = [f"Part {n} of a tale. It is long." for n in N]
    assert mapped(imported(interactions=frame(user=str, film=str), items=sheet))[1]["name"] == name


def test_several_files_are_combined_whatever_their_headers(imported, write):
    files = [write("jan.csv", "who,item\na,1\nb,2\n"), write("feb.csv", "sku;customer\n2.0;c\n3.0;a\n;d\n")]
    shop = imported(interactions=files, columns={"interactions.user": "who"})
    assert shop.pairs == {("a", "1"), ("b", "2"), ("c", "2"), ("a", "3")}
    assert shop.aside == [("feb.csv", 4, "has no item")]
    assert imported(interactions=files, columns={"interactions": [{"user": 1}, {}]}).pairs == shop.pairs


def test_ids_join_across_spellings_but_stay_apart_within_a_file(imported):
    shop = imported(interactions="user,item\na,0042\na,7\na,007\n", items="item,brand\n42,x\n7,y\n")
    assert shop.column("SELECT id FROM items") == ["7", "007", "0042"]
    assert set(shop.sql("SELECT head, tail FROM triples")) == {("0042", "brand:x"), ("7", "brand:y")}
    assert any("'42' is '0042'" in warning for warning in shop.report.warnings)


def test_placeholders_are_no_ids_and_every_bad_row_is_listed(imported):
    rows = "".join(f"{user},b,2024-01-01\n" for user in ("NULL", "#N/A", '=""', "\\N", "nan"))
    rows += "".join(f'u{n},="007",soon {n}\n' for n in range(15)) + "NA,b,2024-01-01\n" * 20
    shop = imported(interactions=f"user,item,date\n{rows}", split="random")
    assert {item for _, item in shop.pairs} == {"007", "b"} and ("NA", "b") in shop.pairs
    bad = stats.bad_rows(shop.info)
    assert bad["line"].tolist() == list(range(2, 22))
    assert bad[bad["kept"]]["value"].tolist() == [f"soon {n}" for n in range(15)]


@pytest.mark.parametrize(
    "spell", [" ".join, ", ".join, "|".join, str, lambda items: "{" + ",".join(items) + "}"]
)
def test_a_list_of_items_is_several_rows(imported, spell):
    baskets = {f"u{n}": [f"N{(n + k) % 6}" for k in range(3)] for n in range(5)}
    export = pd.DataFrame({"user": list(baskets), "items": map(spell, baskets.values())})
    shop = imported(interactions=export, items=export)
    assert shop.report.counts["items"] == 6
    assert shop.pairs == {(user, item) for user, items in baskets.items() for item in items}


@pytest.mark.parametrize(
    "titles",
    [
        ["Matrix, The", "Good, the Bad, The", "Birds, The"],
        ["Tea | 1 kg", "Jam | 1 kg", "Tea | 2 kg"],
        ["A 1", "A 2", "B 1"],
    ],
)
def test_a_title_is_no_list(imported, titles):
    assert imported(interactions=pd.DataFrame({"user": "a", "item": titles})).pairs == {
        ("a", t) for t in titles
    }


def test_a_shops_tables_are_joined(imported, write):
    tables = {
        "customers.csv": "id,name,email,segment\n1,Secret,a@x.invalid,new\n2,Secret,b@x.invalid,old\n",
        "categories.csv": "id,name\n1,Tea\n2,Jam\n",
        "order_items.csv": "id,order_id,product_id,quantity\n1,10,1,1\n2,10,2,1\n3,11,3,2\n4,99,3,1\n",
        "orders.csv": "id,customer_id,created_at\n10,1,2024-01-01\n11,2,2024-01-02\n12,2,2024-01-03\n",
        "products.csv": "id,name,category_id\n1,Assam,1\n2,Plum,2\n3,Sencha,1\n",
        "stores.csv": "id,name\n1,North\n",
    }
    paths = {name: write(f"shop/{name}", text) for name, text in tables.items()}
    shop = imported(paths["orders.csv"].parent)
    assert set(shop.sql("SELECT user, item, timestamp FROM interactions")) == {
        ("1", "1", 1704067200),
        ("1", "2", 1704067200),
        ("2", "3", 1704153600),
    }
    assert shop.column("SELECT name FROM entities") == ["Assam", "Plum", "Sencha", "Jam", "Tea"]
    assert [(file, line) for file, line, _ in shop.aside] == [("order_items.csv", 5), ("orders.csv", 4)]
    assert shop.report.not_read == ["stores.csv"] and "segment" in shop.report.attributes
    assert guess_kinds(paths)["customers.csv"] == "users"
    with pytest.raises(AmbiguousError, match="give both as the interactions") as caught:
        imported(interactions=paths["order_items.csv"])
    assert caught.value.worded(Hint.as_flag).endswith("pass --column interactions.user=COLUMN.")


def test_orders_join_their_lines_by_chosen_columns_too(imported, write):
    files = [write("a.csv", "order,wer\n1,ann\n2,bob\n"), write("b.csv", "order,was\n1,x\n1,y\n2,x\n")]
    shop = imported(interactions=files, columns={"user": "wer", "item": "was"})
    assert shop.pairs == {("ann", "x"), ("ann", "y"), ("bob", "x")}


def test_an_orders_first_line_speaks_for_the_rest(imported):
    export = "Order,Email,Financial Status,Cancelled at,SKU\n1,a,paid,,x\n1,,,,y\n2,b,refunded,,x\n"
    export += "2,,,,y\n3,c,paid,2024-01-01,x\n3,,,,y\n"
    assert imported(interactions=export).pairs == {("a", "x"), ("a", "y")}


def test_any_table_is_read_as_text(write):
    assert read_table(write("a.txt", "Salt Road\nTin Orchard\nUp\nIt\n"), ["item"])["item"].tolist() == [
        "Salt Road",
        "Tin Orchard",
        "Up",
        "It",
    ]
    lists = read_table(
        write("b.csv", "Export\n\nCustomer;SKU;Score\na;007;NULL\n"), ["user", "item"], ["rank", "score"]
    )
    assert lists.fillna("?").to_dict("index") == {4: {"user": "a", "item": "007", "score": "?"}}
    assert list(read_table(write("c.csv", "key,f0,f1\na,1,2\n"), ["user"])) == ["user", "f0", "f1"]
    with pytest.raises(KgexplainError, match="needs a column named item"):
        read_table(write("d.csv", "colour,size\nred,M\n"), ["item"])
