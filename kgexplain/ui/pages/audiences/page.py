"""The Audiences page: recommendations from the side of an item, an entity or a group of users."""

from functools import partial

from kgexplain.ui.components import controls, selection, viewing
from kgexplain.ui.pages.audiences import downloads, reach, segments


def render() -> None:
    viewing.header("Audiences", "Who gets what, through which facts, and who is served well?")
    run = viewing.apply(selection.run_bar())
    views = {
        "An item": reach.of_item,
        "An entity": reach.of_entity,
        "Segments": segments.show,
        "Export": downloads.show,
    }
    controls.tabs({label: partial(draw, run) for label, draw in views.items()})
