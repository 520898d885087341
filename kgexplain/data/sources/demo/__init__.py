"""The embedded demo: well-known films, and simulated viewers whose motives are known.

The facts in films.csv, and in new_films.csv for those that nobody has seen yet, are model-written.
`studio` is a company that made or released the film, long credit lists are shortened, and a cell is
empty where there is no clear value, as for a film without an original score.
"""

import re
import unicodedata
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kgexplain.data.importing.options import Progress
from kgexplain.data.importing.pipeline import import_dataset
from kgexplain.data.report import ImportReport
from kgexplain.data.sources.demo.viewers import attributes, ratings_log
from kgexplain.data.sources.simulate import simulate_users

DEMO = "demo"
VIEWERS = 600
RELATIONS = {  # by column of films.csv
    "director": "directed by",
    "cast": "starring",
    "writer": "written by",
    "composer": "music by",
    "genre": "genre",
    "studio": "studio",
    "country": "country",
}
MOTIVES = ("directed by", "starring", "music by", "genre", "studio")
ABOUT = (
    "The film facts are model-written and may hold errors. The viewers are simulated, each with a "
    "planted motive: they follow directors, actors, composers, genres or studios, with mixtures and noise. "
    "Each also dislikes a genre, and a few films are new: nobody has seen them."
)


class DemoTables(NamedTuple):
    interactions: pd.DataFrame  # user, item, rating, timestamp
    triples: pd.DataFrame  # head, relation, tail
    items: pd.DataFrame  # item, name
    users: pd.DataFrame  # user, and attributes
    notes: dict[str, Any]  # "about", and "planted": each viewer's main motive


def demo_tables(seed: int = 0) -> DemoTables:
    """The demo in the tables layout. The seed changes the viewers, never the films."""
    seen = _read_films("films.csv")
    films = pd.concat([seen, _read_films("new_films.csv")], ignore_index=True)
    facts, rng = _facts(seen), np.random.default_rng([seed, 1])
    likes, planted = simulate_users(facts, MOTIVES, users=VIEWERS, seed=seed, user_prefix="Viewer ")
    return DemoTables(
        interactions=ratings_log(likes, facts[facts["relation"] == "genre"], rng),
        triples=_facts(films),
        items=films[["item", "name"]],
        users=attributes(planted, rng),
        notes={"about": ABOUT, "planted": planted},
    )


def build_demo(progress: Progress | None = None) -> ImportReport:
    """Store the demo in the workspace under the name DEMO."""
    return import_dataset(DEMO, **demo_tables()._asdict(), progress=progress)


def _read_films(name: str) -> pd.DataFrame:
    with (files(__name__) / name).open("rb") as file:
        films = pd.read_csv(file, dtype="str", encoding="utf-8")
    names = films["title"] + " (" + films["year"] + ")"
    return films.assign(item=names.map(_slug), name=names)


def _facts(films: pd.DataFrame) -> pd.DataFrame:
    """One triple per value. A name is its entity's id, so a director who also acts is one entity."""
    cells = films.rename(columns={"item": "head", **RELATIONS}).melt(
        id_vars="head", value_vars=list(RELATIONS.values()), var_name="relation", value_name="tail"
    )
    return cells.assign(tail=cells["tail"].str.split("|")).dropna().explode("tail", ignore_index=True)


def _slug(name: str) -> str:
    """Turn "Howl's Moving Castle (2004)" into "howls-moving-castle-2004"."""
    plain = unicodedata.normalize("NFKD", name.replace("½", " and a half")).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", plain.lower().replace("'", "")))
