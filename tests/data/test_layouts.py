import io
import shutil
import zipfile

import pytest

from kgexplain.data.importing.preview import layout_of
from kgexplain.errors import KgexplainError


@pytest.fixture
def folder(write):
    return lambda files: [write(f"data/{name}", text) for name, text in files.items()][-1].parent


def stored(shop):
    return set(shop.sql("SELECT user, item, split FROM interactions"))


def test_tables_in_a_folder_or_its_zip(imported, folder, tmp_path):
    path = folder(
        {
            "Train.CSV": "user,item\na,x\n",
            "test.tsv": "user\titem\na\ty\n",
            "triples.csv": "head,relation,tail\nx,like,y\n",
            "products.csv": "item,name\nx,Tea\n",
        }
    )
    shop = imported(path)
    assert stored(shop) == {("a", "x", "train"), ("a", "y", "test")}
    assert shop.report.not_read == ["products.csv"]
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "data")
    assert layout_of(archive) == "tables"
    assert imported(archive).report.fingerprint == shop.report.fingerprint
    assert imported(path, items=path / "products.csv").column("SELECT name FROM entities") == ["Tea", "y"]


def test_recbole(imported, folder):
    header = "user_id:token\titem_id:token\n"
    path = folder(
        {
            "m.train.inter": header + "1\t10\n",
            "m.valid.inter": header + "1\t11\n",
            "m.item": "item_id:token\tmovie_title:token_seq\tclass:token_seq\n"
            "10\tToy Story\tKids Fun\n11\tUp\tFun\n",
        }
    )
    shop = imported(path)
    assert stored(shop) == {("1", "10", "train"), ("1", "11", "valid")}
    assert shop.column("SELECT name FROM entities") == ["Toy Story", "Up", "Fun", "Kids"]
    graph = "head_id:token\trelation_id:token\ttail_id:token\nm.1\tfilm.film.genre\t11\n"
    shop = imported(folder({"m.kg": graph, "m.link": "item_id:token\tentity_id:token\n10\tm.1\n"}))
    assert shop.sql("FROM triples") == [("m.1", "film.film.genre", "11")]
    assert shop.sql("FROM links") == [("10", "m.1")]


def test_kgat(imported, folder):
    files = {
        "train.txt": "0 0 1\n1 1 \n2\n",
        "test.txt": "1 0\n",
        "kg_final.txt": "0 0 2\n2 1 1\n\n",
        "entity_list.txt": "org_id remap_id\nhttp://dbpedia.org/resource/Snow_Crash 0\n"
        "Catch 22 1\nScience fiction 2\n",
        "relation_list.txt": "org_id remap_id\nhttp://dbpedia.org/ontology/literaryGenre 0\nseen in 1\n",
    }
    shop = imported(folder(files))
    assert stored(shop) == {("0", "0", "train"), ("0", "1", "train"), ("1", "1", "train"), ("1", "0", "test")}
    assert shop.column("SELECT name FROM items") == ["Snow Crash", "Catch 22"]
    assert shop.sql("SELECT id, name FROM relations") == [("0", "literary genre"), ("1", "seen in")]


def test_mkr_keeps_linked_items(imported, folder):
    files = {
        "user_artists.dat": "userID\tartistID\tweight\n2\t51\t9\n2\t52\t8\n3\t0\t7\n",
        "item_index2entity_id.txt": "51\t0\n52\t1\n",
        "kg.txt": "0\tmusic.artist.origin\t51\n1\tmusic.artist.origin\t51\n",
        "artists.dat": 'id\tname\turl\n51\t"Weird Al" Yankovic\thttp://a\n52\tMorcheeba\thttp://b\n',
    }
    shop = imported(folder(files))
    assert shop.pairs == {("2", "51"), ("2", "52")}
    assert shop.column("SELECT name FROM entities") == ['"Weird Al" Yankovic', "Morcheeba", "entity 51"]
    assert shop.aside == [("user_artists.dat", 4, "the MKR layout keeps linked items only")]


def test_kgat_as_published(imported, folder):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("kg_final.txt", "0 0 2\n1 0 2\n")
    for header in ("org_id remap_id name\n", ""):
        entities = f"{header}m.01 0 Apollo 13\nm.02 1 1984\nm.03 2 Science fiction\n"
        files = {"train.txt": "0 0 1\n", "kg_final.txt.zip": packed.getvalue(), "entity_list.txt": entities}
        shop = imported(folder(files))
        assert shop.column("SELECT name FROM entities") == ["Apollo 13", "1984", "Science fiction"]
        assert not shop.report.not_read


def test_ripplenet_keeps_film_ratings_from_four(imported, folder):
    files = {
        "ratings.dat": "1::1::5::978000000\n1::2::3::978000001\n2::2::4::978000002\n",
        "item_index2entity_id_rehashed.txt": "1\t0\n2\t1\n",
        "kg_part1_rehashed.txt": "0\tfilm.genre\t2\n",
        "kg_part2_rehashed.txt": "1\tfilm.star\t3\n",
    }
    shop = imported(folder(files))
    assert shop.pairs == {("1", "1"), ("2", "2")} and shop.report.counts["triples"] == 2
    assert any("nobody can check" in warning for warning in shop.report.warnings)
    assert len(imported(folder(files), min_rating=3).pairs) == 3


@pytest.mark.parametrize(
    "files",
    [
        {
            "ratings.csv": "userId,movieId,rating\n7,1,4\n",
            "movies.csv": "movieId,title,genres\n1,Up,Comedy|Drama\n",
        },
        {"ratings.dat": "7::1::4::978000000\n", "movies.dat": "1::Up::Comedy|Drama\n"},
        {"u.data": "7\t1\t4\t978000000\n", "u.item": "1|Up|||http://x|0|0|0|0|0|1|0|0|1|0\n"},
    ],
)
def test_movielens(imported, folder, files):
    shop = imported(folder(files | {"tags.csv": "userId,movieId,tag\n9,1,fun\n"}))
    assert shop.pairs == {("7", "1")} and shop.report.not_read == ["tags.csv"]
    assert shop.column("SELECT name FROM entities") == ["Up", "Comedy", "Drama"]


def test_exports_of_one_shape_are_combined_and_others_are_asked_about(imported, folder):
    months = {"jan.csv": "customer,sku\na,x\n", "feb.csv": "customer,sku\nb,x\n"}
    assert imported(folder(months)).pairs == {("a", "x"), ("b", "x")}
    with pytest.raises(KgexplainError, match="could each be the interactions"):
        imported(folder({"wishes.csv": "customer,sku,list\nc,x,1\n"}))


def test_preprocessed_mkr_drops_its_negatives(imported, folder):
    shop = imported(folder({"ratings_final.txt": "0\t0\t1\n0\t1\t0\n1\t1\t1\n", "kg_final.txt": "0\t0\t1\n"}))
    assert shop.pairs == {("0", "0"), ("1", "1")}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["orders.csv"], "no known layout, and no header .* it holds orders.csv"),
        (["interactions.csv", "interactions.tsv"], "Both interactions.csv and interactions.tsv"),
        (["item_index2entity_id.txt"], "needs item_index2entity_id.txt, kg.txt"),
    ],
)
def test_a_folder_that_is_not_understood_says_why(imported, folder, names, message):
    with pytest.raises(KgexplainError, match=message):
        imported(folder(dict.fromkeys(names, "who,what\na,b\n")))
