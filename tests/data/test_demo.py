import re

import pandas as pd
import pytest

from kgexplain.data.sources.demo import DEMO, MOTIVES, RELATIONS, build_demo, demo_tables
from kgexplain.data.store import load_dataset


@pytest.fixture(scope="module")
def demo():
    return demo_tables()


def tails(demo, item, relation):
    return set(demo.triples.query("head == @item and relation == @relation")["tail"])


def test_films_have_readable_ids_and_names(demo):
    names = demo.items.set_index("item")["name"]
    assert len(names) >= 320
    assert names.index.is_unique
    assert names.index.str.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)+").all()
    assert names.str.fullmatch(r".+ \((19|20)\d\d\)").all()
    assert names["amelie-2001"] == "Amélie (2001)"
    assert names["8-and-a-half-1963"] == "8½ (1963)"


def test_every_film_has_its_facts(demo):
    counts = pd.crosstab(demo.triples["head"], demo.triples["relation"])
    assert set(counts.index) == set(demo.items["item"])
    assert set(counts.columns) == set(RELATIONS.values())
    assert counts["starring"].between(3, 4).all()
    assert (counts[["directed by", "written by", "genre", "country"]] > 0).all(axis=None)
    assert (counts[["music by", "studio"]] > 0).mean().min() > 0.95
    assert not demo.triples.duplicated().any()
    assert tails(demo, "fargo-1996", "directed by") == {"Joel Coen", "Ethan Coen"}


def test_each_entity_has_one_id_of_its_own(demo):
    entities = set(demo.triples["tail"])
    assert entities.isdisjoint(demo.items["item"])
    assert len({re.sub("[^a-z0-9]", "", name.lower()) for name in entities}) == len(entities)
    assert tails(demo, "unforgiven-1992", "directed by") < tails(demo, "unforgiven-1992", "starring")


@pytest.mark.parametrize(
    ("relation", "people"), [("directed by", 45), ("starring", 30), ("written by", 25), ("music by", 20)]
)
def test_people_recur(demo, relation, people):
    films = demo.triples[demo.triples["relation"] == relation]["tail"].value_counts()
    assert (films >= 5).sum() >= people


def test_viewers_have_histories_and_planted_motives(demo):
    lengths = demo.interactions.query("rating >= 3").groupby("user").size()
    assert list(demo.interactions.columns) == ["user", "item", "rating", "timestamp"]
    assert list(lengths.index) == list(demo.notes["planted"]) == [f"Viewer {n:03}" for n in range(1, 601)]
    assert lengths.between(12, 45).all()
    assert not demo.interactions.duplicated(["user", "item"]).any()
    assert len(set(demo.items["item"]) - set(demo.interactions["item"])) == 8
    assert set(demo.notes["planted"].values()) == set(MOTIVES)


def test_the_notes_say_where_the_data_comes_from(demo):
    assert "model-written" in demo.notes["about"]
    assert "simulated" in demo.notes["about"]


def test_the_seed_changes_only_the_viewers(demo):
    assert demo_tables().interactions.equals(demo.interactions)
    other = demo_tables(seed=1)
    assert not other.interactions.equals(demo.interactions)
    assert other.triples.equals(demo.triples)


def test_the_demo_is_stored_whole_and_repeatably(demo):
    fractions = []
    report = build_demo(progress=lambda fraction, _: fractions.append(fraction))
    dataset = load_dataset(DEMO)
    assert fractions
    assert dataset.counts["interactions"] == len(demo.interactions)
    assert dataset.counts["triples"] == len(demo.triples)
    assert len(dataset.links) == len(dataset.items) == len(demo.items)
    assert dataset.items.name("amelie-2001") == "Amélie (2001)"
    assert (report.split_method, dataset.repeats) == ("cutoff", False)
    assert dataset.today().disliked.nnz == (demo.interactions["rating"] < 3).sum() > 500
    assert report.attributes == {"age": 600, "membership": 600, "watches on": 600}
    assert demo.notes.items() <= dataset.notes.items()
    assert build_demo().fingerprint == report.fingerprint == dataset.fingerprint
