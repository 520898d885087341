"""Items, entities and the facts made from an item table."""

import pandas as pd
import pytest

from kgexplain.data.importing.labels import entity_label, relation_labels
from kgexplain.data.importing.pipeline import AmbiguousError

FILMS = "user,item\nann,1\nann,1995\nbob,2\n"
YEARS = "head,relation,tail\n1,year,1995\n1995,year,2001\n1995,sequel_of,1\n"


def facts(shop, item):
    found = {}
    for relation, value in shop.sql(
        f"SELECT relation, name FROM links JOIN triples ON head = entity JOIN entities ON id = tail "
        f"WHERE item = '{item}' ORDER BY ALL"
    ):
        found.setdefault(relation, []).append(value)
    return found


def test_a_year_is_never_taken_for_an_item_without_asking(imported):
    with pytest.raises(AmbiguousError, match=r"line 2: in \(1, year, 1995\)"):
        imported(interactions=FILMS, triples=YEARS)
    tails = "SELECT tail FROM triples ORDER BY ALL"
    assert imported(interactions=FILMS, triples=YEARS, numeric_tails="items").column(tails) == [
        "1",
        "1995",
        "2001",
    ]
    shop = imported(interactions=FILMS, triples=YEARS, numeric_tails="year")
    assert shop.column(tails) == ["1", "year:1995", "year:2001"]
    assert facts(shop, "1") == {"year": ["1995"]}
    assert shop.report.unlinked == ["2"]


def test_links_keep_the_id_spaces_apart_and_pass_names_on(imported):
    shop = imported(
        interactions=FILMS,
        triples="head,relation,tail\nm1,sameAs,m1\nm1,year,1995\nm1b,year,1995\nm1,year,1995\n",
        links="item,entity\n1,m1\n1,m1b\n2,gone\n9,m1\n",
        items="item,name,genre\n1,Heat,Crime\n1995,Casino,Crime\n2,Up,Comedy\n",
    )
    assert set(shop.sql("FROM links")) == {("1", "m1"), ("1", "m1b"), ("1995", "item:1995"), ("2", "2")}
    names = dict(shop.sql("SELECT id, name FROM entities"))
    assert (names["m1b"], names["item:1995"], names["1995"]) == ("Heat", "Casino", "1995")
    assert [(line, reason) for _, line, reason in shop.aside] == [
        (4, "the entity is in no triple"),
        (5, "the item has no interactions"),
    ]
    assert "Heat [1]: genre: Crime; same as: Heat; year: 1995" in str(shop.report)


@pytest.mark.parametrize(
    "tables",
    [
        {"triples": "head,relation,tail\ntt1,genre,Crime\n"},
        {"items": "item,name\ntt1,Heat\n"},
        {"triples": "head,relation,tail\nm1,genre,Crime\n", "links": "item,entity\ntt1,m1\n"},
        {"triples": "head,relation,tail\ntt1,genre,Crime\n", "links": "item,entity\n1,1\n"},
    ],
)
def test_when_nothing_links_both_spellings_are_shown(imported, tables):
    with pytest.raises(AmbiguousError, match=r"look like '1'.*look like 'tt1'"):
        imported(interactions=FILMS, **tables)


def test_unlinked_data_can_be_imported_on_request(imported):
    shop = imported(interactions=FILMS, triples="head,relation,tail\ntt1,genre,Crime\n", allow_unlinked=True)
    assert shop.report.unlinked_count == 3


def test_links_to_entities_of_other_names_are_pointed_out(imported):
    tables = {
        "interactions": FILMS,
        "items": "item,name\n1,Salt Road (1999)\n2,Tin Orchard\n",
        "triples": "head,relation,tail\nm1,by,d\nm2,by,d\n",
        "entities": "entity,name\nm1,Salt Road\nm2,The Tin Orchard\n",
    }
    assert not imported(**tables, links="item,entity\n1,m1\n2,m2\n").report.warnings
    assert "another edition" in imported(**tables, links="item,entity\n1,m2\n2,m1\n").report.warnings[0]


def test_item_columns_become_facts_or_are_left_out_with_a_reason(imported):
    sheet = pd.DataFrame(
        {
            "SKU": 1990 + n,
            "Product Name": f"Product {n}",
            "Tags": ["red|blue", "Blue", "N/A"][n % 3],
            "Genres": ["Drama, Crime", "Crime"][n % 2],
            "Styles": ["['a, b', 'c']", "['c']"][n % 2],
            "Author": ["Smith, Jane", "Lee, Ann"][n % 2],
            "Actor 1": "Al" if n else "Bo",
            "Actor 2": "Cy" if n % 2 else "Di",
            "Year": 1995 + n % 2,
            "Price": f"€{n + 1},50",
            "ListedOn": f"{20 + n % 5}/03/{2020 + n // 8}",
            "Postcode": ["01234", "98765"][n % 2],
            "Barcode": 4006381333931 + 7 * n,
            "Page": f"https://shop.example/{n % 2}",
            "Blurb": f"Number {n} is a fine product, which many people like to use every day of the week.",
            "Organic": ["TRUE", "false"][n % 2],
            "Currency": "EUR",
        }
        for n in range(24)
    )
    shop = imported(interactions=pd.DataFrame({"buyer": "ann", "SKU": sheet["SKU"]}), items=sheet)
    assert facts(shop, "1990") == {
        "actor": ["Bo", "Di"],
        "author": ["Smith, Jane"],
        "genres": ["Crime", "Drama"],
        "listed on": ["2020"],
        "organic": ["yes"],
        "postcode": ["01234"],
        "price": ["1.5 to 3.5"],
        "styles": ["a, b", "c"],
        "tags": ["Blue", "red"],
        "year": ["1995"],
    }
    assert shop.column("SELECT count(*) FROM triples SEMI JOIN links ON tail = entity") == [0]
    left_out = {column.column: column.treatment for column in shop.report.item_columns if not column.used}
    assert list(left_out) == ["Barcode", "Page", "Blurb", "Currency"]
    assert "Blurb: left out, it is free text" in str(shop.report)


def test_one_export_serves_as_both_tables_without_leaking_interactions(imported):
    export = (
        "customer,product,category,shop,rating\nann,a,Tea,North,5\nbob,a,Tea,South,5\nbob,b,Jam,North,1\n"
    )
    assert "pass items=" in str(imported(interactions=export).report)
    assert facts(imported(interactions=export, items=export), "a") == {"category": ["Tea"]}


def test_sql_and_markup_in_any_cell_stay_text(imported, write):
    odd = "'); DROP TABLE items; --\" {} <img onerror=x>"
    sheet = pd.DataFrame({"item": [odd, "b"], "name": ["=1+1", odd], odd.replace(";", ""): ["it's", "so"]})
    path = write("it's [a] *.csv", pd.DataFrame({"user": odd, "item": [odd, "b"]}).to_csv(index=False))
    shop = imported(interactions=path, items=sheet, notes={"about": odd})
    assert shop.sql("SELECT id, name FROM items") == [(odd, "=1+1"), ("b", odd)]
    assert shop.column("SELECT id FROM relations") == [odd.replace(";", "").lower()]
    assert shop.info.notes == {"about": odd}


def test_labels_are_readable_and_distinct():
    assert entity_label("http://dbpedia.org/resource/Category:Am%C3%A9lie_films") == "Amélie films"
    assert entity_label("<http://dbpedia.org/resource/Face/Off>") == "Face/Off"
    assert entity_label("AC/DC_live") == "AC/DC_live"
    labels = {
        "http://dbpedia.org/ontology/coverArtist": "cover artist",
        "http://www.w3.org/2000/01/rdf-schema#seeAlso": "see also",
        "http://rdf.freebase.com/ns/film.film.directed_by": "directed by",
        "music.album.genre": "genre (album)",
        "/film/film/genre": "genre (film)",
        "made_in": "made_in",
        "made in": "made in",
    }
    assert relation_labels(list(labels)) == list(labels.values())
