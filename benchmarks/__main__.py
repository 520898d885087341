"""`python -m benchmarks [SECTION]...` prints the results table. Run it on an otherwise idle machine."""

import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import (
    accuracy,
    catalogue,
    commands,
    dashboard,
    gpu,
    inputs,
    peer,
    sasrec,
    scale,
    stand_ins,
    tasks,
)
from benchmarks.harness import Row

SECTIONS = {
    "accuracy": accuracy.ranking,
    "tasks": tasks.rows,
    "explanations": accuracy.explanations,
    "motives": accuracy.motives,
    "stand-ins": stand_ins.rows,
    "peer": peer.rows,
    "sasrec": sasrec.rows,
    "catalogue": catalogue.rows,
    "ml1m": scale.ml1m,
    "amazon": scale.amazon,
    "growth": scale.growth,
    "gpu": gpu.rows,
    "commands": commands.rows,
    "clicks": dashboard.clicks,
    "starts": dashboard.starts,
    "sessions": dashboard.sessions,
}
Folder = Annotated[Path | None, typer.Option(help="A folder to import this dataset from.")]


def main(
    sections: Annotated[
        list[str] | None, typer.Argument(help=f"Any of {', '.join(SECTIONS)}; by default all.")
    ] = None,
    movielens: Folder = None,
    dbbook: Folder = None,
    lastfm: Folder = None,
    ml1m: Folder = None,
    grocery: Folder = None,
    whole_grocery: Folder = None,
    workspace: Annotated[
        Path | None, typer.Option(help="Keep datasets and runs here for the next time.")
    ] = None,
) -> None:
    """Datasets without a folder are downloaded, except grocery and ml1m, which have no public address."""
    if unknown := set(sections or []) - set(SECTIONS):
        raise typer.BadParameter(f"There is no section {unknown.pop()!r}.")
    given = {
        "movielens-100k": movielens,
        "dbbook": dbbook,
        "lastfm": lastfm,
        "ml1m": ml1m,
        "grocery": grocery,
        "whole-grocery": whole_grocery,
    }
    inputs.folders.update({name: folder for name, folder in given.items() if folder})
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["KGEXPLAIN_HOME"] = str(workspace or scratch)
        print(Row("Work", "Result", "Floor", "Aim"), Row(*["---"] * 4), sep="\n")
        for section in sections or SECTIONS:
            for row in SECTIONS[section]():
                print(row, flush=True)


if __name__ == "__main__":
    typer.run(main)
