"""RecBole's atomic files: NAME.inter (or NAME.train.inter and so on), NAME.kg, NAME.link, NAME.item."""

from collections.abc import Iterator

from kgexplain.data.importing.layouts.layout import SPLIT_FILES, Files, Layout, only
from kgexplain.data.importing.loading import Input
from kgexplain.data.importing.reading.sources import Opener, Source


def _inputs(files: Files, opener: Opener) -> Iterator[Input]:
    def ending(suffix: str) -> Source | None:
        return only(files, f"{suffix} file", [name for name in files if f".{name}".endswith(suffix)])

    if ending(".train.inter") is None:
        yield Input("interactions", ending(".inter") or "")
    else:
        for part, split in SPLIT_FILES.items():
            if (source := ending(f".{part}.inter")) is not None:
                yield Input("interactions", source, split=split)
    for kind, suffix in {"triples": ".kg", "links": ".link", "items": ".item"}.items():
        if (source := ending(suffix)) is not None:
            # As in RecBole, the graph is the .kg file alone. Item columns stand in where there is none.
            yield Input(kind, source, facts=ending(".kg") is None)


LAYOUT = Layout(
    "RecBole", "NAME.inter", lambda files: any(name.endswith(".inter") for name in files), _inputs
)
