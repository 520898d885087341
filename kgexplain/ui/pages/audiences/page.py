"""The Audiences page: recommendations from the side of an item, an entity or a group of users."""

from collections.abc import Iterator
from functools import partial

from kgexplain.api.run import Run
from kgexplain.ui.components import selection
from kgexplain.ui.pages.audiences import downloads, reach, segments
from kgexplain.ui.runtime import frame
from kgexplain.ui.runtime.ahead import Step


def render() -> None:
    frame.header("Audiences", "Who gets what, through which facts, and who is served well?")
    run = selection.run_bar()
    views = {
        "An item": reach.of_item,
        "An entity": reach.of_entity,
        "Segments": segments.show,
        "Export": downloads.show,
    }
    frame.tabs({label: partial(draw, run) for label, draw in views.items()}, key="audiences.tab")


def ahead(run: Run) -> Iterator[Step]:
    yield from segments.ahead(run)
    yield from reach.ahead(run)
