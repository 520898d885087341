"""Tables named after their kind, in any format: interactions, triples, items, entities, links."""

from collections.abc import Iterator

from kgexplain.data.importing.layouts.layout import SPLIT_FILES, Files, Layout, only
from kgexplain.data.importing.loading import Input
from kgexplain.data.importing.reading.names import KINDS
from kgexplain.data.importing.reading.sources import Opener, stem


def _inputs(files: Files, opener: Opener) -> Iterator[Input]:
    whole = any(stem(name) == "interactions" for name in files)
    for wanted in [*KINDS, *([] if whole else SPLIT_FILES)]:
        source = only(files, f"{wanted} table", [name for name in files if stem(name) == wanted])
        if source is not None:
            yield Input(wanted if wanted in KINDS else "interactions", source, split=SPLIT_FILES.get(wanted))


LAYOUT = Layout(
    "tables",
    "interactions, or train and test, as CSV or another table format",
    lambda files: any(stem(name) in ("interactions", "train") for name in files),
    _inputs,
)
