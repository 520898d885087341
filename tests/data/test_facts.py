"""Structure in an item table's cells and rows."""

import pandas as pd
import pytest

from kgexplain.data import stats


@pytest.fixture
def facts(imported):
    def facts(sheet, item="a", ids="abcd"):
        shop = imported(interactions=pd.DataFrame({"user": "ann", "item": list(ids)}), items=sheet)
        return set(shop.column(f"SELECT tail FROM triples WHERE head = '{item}'"))

    return facts


@pytest.mark.parametrize(
    ("both", "one"),
    [
        ("[{'id': 1, 'name': 'Tea'}, {'name': 'Jam', 'id': 2}]", "[{'id': 2, 'name': 'Jam'}]"),
        ('[{"id": 1, "title": "Tea"}, {"id": 2, "title": "Jam"}]', "[]"),
        ([{"id": 1, "name": "Tea"}, {"id": 2, "name": "Jam"}], [{"id": 2, "name": "Jam"}]),
        ('{"/m/01": "Tea", "/m/02": "Jam"}', '{"/m/02": "Jam"}'),
        ("[['Tea', 'Jam'], ['Tea']]", "[['Jam']]"),
        ("['Tea' 'Jam']", "['Jam']"),
        ('c("Tea", "Jam")', '"Jam"'),
        ("{Tea,Jam}", "{Jam}"),
        ("Tea|NULL|#N/A|Jam", "Jam"),
        ("Tea>Jam", "Jam"),
        ("Tea\nJam", "Jam"),
        ("Tea &gt; Jam", "Jam"),
    ],
)
def test_lists_in_any_spelling(facts, both, one):
    assert facts(pd.DataFrame({"item": list("abcd"), "x": [both, one] * 2})) == {"x:Tea", "x:Jam"}


def test_separators_nest_and_entities_are_decoded(facts):
    cells = ["Home > Pens, Ink &amp; Paper, Gifts > R&D | Sale", "Gifts > Mugs", "Home > Mugs", "Sale"]
    assert facts(pd.DataFrame({"item": list("abcd"), "x": cells})) == {
        f"x:{value}" for value in ("Home", "Pens, Ink & Paper", "Gifts", "R&D", "Sale")
    }


def test_attributes_in_objects_pairs_and_rows_are_relations(facts):
    expected = {"colour:Red", "size:M"}
    for cell in (
        '{"Colour": "%s", "Size": "%s"}',
        '[{"name": "Colour", "value": "%s"}, {"name": "Size", "options": ["%s"]}]',
    ):
        assert (
            facts(pd.DataFrame({"item": list("abcd"), "x": [cell % ("Red", "M"), cell % ("Blue", "L")] * 2}))
            == expected
        )
    pairs = "item,Option1 Name,Option1 Value,Option2 Name,Option2 Value\n"
    pairs += "a,Size,M,Colour,Red\nb,Colour,Red,Size,L\nc,Title,Default Title,,\n"
    assert facts(pairs) == expected
    assert facts("item,name,value\na,Size,M\na,Colour,Red\nb,Size,L\nb,Colour,Red\n") == expected


def test_variants_inherit_from_their_product(facts):
    by_handle = "Handle,Title,Vendor,Variant SKU,Barcode\nsoap,Oat Soap,Norvel,a,\nsoap,,,b,\n"
    by_handle += "mug,Mug,Quill,c,x\nmug,,,d,y\nmug,,,,\nTotal,,2,,\n"
    assert facts(by_handle, "b") == {"handle:soap", "vendor:Norvel"}
    by_parent = "ID,SKU,Name,Brand,Parent\n1,,Soap,Norvel,\n2,a,,,id:1\n3,c,Mug,Quill,\n4,d,Big mug,,c\n"
    assert "brand:Norvel" in facts(by_parent) and "brand:Quill" in facts(by_parent, "d")
    assert facts(
        "item,name,brand,shelf\na,Soap,Norvel,1st\nb,,Norvel,\nc,Mug,Norvel,2nd\nd,Cup,Quill,1st\n", "b"
    ) == {"brand:Norvel"}


def test_an_index_and_an_id_beside_its_name_are_no_facts(facts):
    sheet = pd.DataFrame(
        {"item": list("abcd"), "brand_id": [1, 2] * 2, "brand": ["x", "y"] * 2}, index=[3, 90, 20, 41]
    )
    assert facts(sheet.to_csv()) == facts(sheet.to_parquet()) == {"brand:x"}


def test_a_shop_with_only_descriptions_gets_keywords(imported):
    stuffs, wares = ["oak", "wool", "clay", "linen"], ["bowl", "rug", "lamp"]
    texts = [
        f"<p>A fine {wares[n % 3]} of {stuffs[n % 4]}, which is made for the home no {n}.</p>"
        for n in range(12)
    ]
    sheet = pd.DataFrame({"item": range(12), "about": texts, "price": range(10, 22)})
    log = pd.DataFrame({"user": "ann", "item": range(12)})
    keywords = "SELECT tail FROM triples WHERE head = '0' AND relation = 'keyword' ORDER BY 1"
    assert imported(interactions=log, items=sheet).column(keywords) == ["keyword:bowl", "keyword:oak"]
    assert not imported(interactions=log, items=sheet.assign(brand=["x", "y"] * 6)).column(keywords)


def test_search_tells_an_item_without_facts_from_a_typo(imported):
    shop = imported(
        interactions="user,item\nu,a\nu,b\n", items="item,name,brand\na,Tea,x\nb,Caf&eacute; &amp; Co,\n"
    )
    assert stats.search_items_without_facts(shop.info, "cafe") == ["Café & Co"]
    assert (
        stats.search_items_without_facts(shop.info, "tea")
        == stats.search_items_without_facts(shop.info, "cafx")
        == []
    )
