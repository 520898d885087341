"""The layouts of MKR and RippleNet: raw ratings with a link file, or the preprocessed `_final` files."""

from collections.abc import Iterator

from kgexplain.data.importing.layouts.layout import Files, Layout, only
from kgexplain.data.importing.loading import Input
from kgexplain.data.importing.reading.sources import Opener
from kgexplain.data.importing.stage import Stage
from kgexplain.errors import KgexplainError

_LINKS = ("item_index2entity_id.txt", "item_index2entity_id_rehashed.txt")
_GRAPHS = ("kg.txt", "kg_rehashed.txt", "kg_part1_rehashed.txt", "kg_part2_rehashed.txt")
_FILM_RATINGS, _LIKED_FROM = ("ratings.dat", "ratings.csv"), 4
_RATINGS = ("user_artists.dat", "ratings.dat", "bx-book-ratings.csv", "ratings.csv")
_NAMES = ("artists.dat", "movies.dat", "bx-books.csv", "movies.csv")
_TRIPLE = {"head": 1, "relation": 2, "tail": 3}


def _inputs(files: Files, opener: Opener) -> Iterator[Input]:
    ratings = only(files, "ratings", _RATINGS)
    links, graphs = only(files, "links", _LINKS), [files[name] for name in _GRAPHS if name in files]
    if ratings is not None and links is not None and graphs:
        yield Input("interactions", ratings)
        yield from (Input("triples", graph, _TRIPLE) for graph in graphs)
        yield Input("links", links, {"item": 1, "entity": 2})
        if (names := only(files, "item names", _NAMES)) is not None:
            yield Input("items", names, facts=False)
    elif "ratings_final.txt" in files and "kg_final.txt" in files:
        yield Input("interactions", files["ratings_final.txt"], {"user": 1, "item": 2, "rating": 3})
        yield Input("triples", files["kg_final.txt"], _TRIPLE)
    else:
        raise KgexplainError(
            f"The MKR layout needs {_LINKS[0]}, kg.txt and one of {', '.join(_RATINGS)}; "
            "or ratings_final.txt and kg_final.txt."
        )


def _keep_as_the_authors_do(stage: Stage) -> None:
    stage.con.execute("""
        INSERT INTO made_names SELECT DISTINCT id, 'entity ' || id
        FROM (SELECT unnest([head, tail]) AS id FROM in_triples) WHERE regexp_full_match(id, '[0-9]+')""")
    if stage.has("links"):
        unlinked = "item NOT IN (SELECT item FROM in_links)"
        # With next to nothing linked, the rows stay, and the check of the links shows both spellings.
        if stage.count(f"in_interactions WHERE {unlinked}") < 0.95 * stage.count("in_interactions"):
            stage.set_aside("in_interactions", unlinked, "the MKR layout keeps linked items only")
        is_films = stage.report.files[0].file.lower().rpartition("#")[2].startswith(_FILM_RATINGS)
        if is_films and stage.options.min_rating is None:
            reason = f"the MKR layout keeps film ratings of {_LIKED_FROM} and above"
            stage.set_aside("in_interactions", f"rating < {_LIKED_FROM}", reason)
    else:
        stage.set_aside("in_interactions", "rating = 0", "a sampled negative, with label 0")
        stage.shared_ids = True


LAYOUT = Layout(
    "MKR",
    f"{_LINKS[0]} or RippleNet's {_LINKS[1]}, or ratings_final.txt",
    lambda files: any(name in files for name in (*_LINKS, "ratings_final.txt")),
    _inputs,
    _keep_as_the_authors_do,
)
