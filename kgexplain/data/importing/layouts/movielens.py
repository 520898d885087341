"""MovieLens as GroupLens publishes it: ratings and movies as .csv or .dat, or 100K's u.data and u.item."""

from collections.abc import Iterator

from kgexplain.data.importing.layouts.layout import Files, Layout
from kgexplain.data.importing.loading import Input
from kgexplain.data.importing.reading.sources import Opener
from kgexplain.data.importing.reading.table import Block, Table, cell_text
from kgexplain.data.importing.reading.text import TextFile

_PAIRS = {"ratings.csv": "movies.csv", "ratings.dat": "movies.dat", "u.data": "u.item"}
# The flags that end each line of u.item, after one for "unknown".
_GENRES = (
    "Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical "
    "Mystery Romance Sci-Fi Thriller War Western"
)


def _inputs(files: Files, opener: Opener) -> Iterator[Input]:
    ratings = next(name for name, films in _PAIRS.items() if {name, films} <= files.keys())
    if ratings == "u.data":
        yield Input("interactions", files[ratings], {"user": 1, "item": 2, "rating": 3, "timestamp": 4})
        yield Input("items", _films(opener.text(files["u.item"])))
    else:
        yield Input("interactions", files[ratings])
        yield Input("items", files[_PAIRS[ratings]])


def _films(file: TextFile) -> Table:
    def film(cells: list[str]) -> list[str]:
        genres = [genre for genre, flag in zip(_GENRES.split(), cells[6:], strict=False) if flag == "1"]
        return [*cells[:3], cell_text(genres)]

    def blocks() -> Iterator[Block]:
        for lines, done in file.lines():
            yield Block.of(
                [number for number, _ in lines], [film(line.split("|")) for _, line in lines], done
            )

    return Table(file.label, "MovieLens list", blocks, ["item", "name", "released", "genres"])


LAYOUT = Layout(
    "MovieLens",
    "ratings and movies, or u.data and u.item",
    lambda files: any({ratings, films} <= files.keys() for ratings, films in _PAIRS.items()),
    _inputs,
)
