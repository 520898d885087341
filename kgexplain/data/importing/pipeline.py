"""The import, from the user's tables to a stored dataset and its report."""

import json
from collections.abc import Mapping, Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any, cast

from kgexplain import workspace
from kgexplain.data import store
from kgexplain.data.importing import appending
from kgexplain.data.importing.attributes import store_attributes
from kgexplain.data.importing.facts import collect_facts
from kgexplain.data.importing.interactions import store_events
from kgexplain.data.importing.layouts import by_name, inputs_of
from kgexplain.data.importing.linking import link_items
from kgexplain.data.importing.loading import Input, load_inputs
from kgexplain.data.importing.options import AmbiguousError, Options, Progress
from kgexplain.data.importing.reading.sources import Opener, Source, TableIn
from kgexplain.data.importing.respelling import join_spellings
from kgexplain.data.importing.stage import Stage
from kgexplain.data.importing.triples import store_graph
from kgexplain.data.importing.writing import write_file
from kgexplain.data.report import ImportReport
from kgexplain.data.scratch import scratch_database
from kgexplain.errors import Hint, KgexplainError

__all__ = ["AmbiguousError", "ImportReport", "TableIn", "import_dataset"]

Sources = Source | Sequence[Source]

_READING = 0.55  # the share of the progress bar


def import_dataset(
    name: str,
    folder: str | PathLike[str] | None = None,
    *,
    interactions: Sources | None = None,
    triples: Sources | None = None,
    items: Sources | None = None,
    entities: Sources | None = None,
    links: Sources | None = None,
    users: Sources | None = None,
    append: bool = False,
    columns: Mapping[str, Any] | None = None,
    min_rating: float | None = None,
    dislike_below: float | None = None,
    event_weights: Mapping[str, float] | None = None,
    repeats: bool | str | None = None,
    min_user_count: int | None = None,
    min_item_count: int | None = None,
    split: str | None = None,
    cutoff: str | float | date | None = None,
    seed: int | None = None,
    numeric_tails: str | Sequence[str] | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    allow_unlinked: bool = False,
    notes: dict[str, Any] | None = None,
    progress: Progress | None = None,
) -> ImportReport:
    """Store a dataset as the current version of `name`. Earlier versions stay, for their runs.

    Args:
        folder: A folder, zip archive, workbook or database, in a known layout or with telling headers.
        interactions, triples, items, entities, links, users: Each a path, a pandas frame or a `TableIn`,
            or a list of them, which are combined. One given beside `folder` replaces the folder's.
        append: Add the tables to the current version, whose options hold unless they are given again.
        columns: Role -> column name or number from 1, as in `{"user": "buyer", "items.item": "sku"}` or
            `{"items": {"item": "sku"}}`; a list there has one for each file. An empty choice leaves an
            optional role out.
        min_rating: Keep rows rated at least this, each as a like.
        dislike_below: Lower ratings are dislikes. By default the middle of the scale that the data shows.
        event_weights: Event type -> weight, as in `{"view": 0.1}`. A purchase has 1, 0 leaves a type out,
            and below 0 is a dislike.
        repeats: Whether items that a user has are recommended again. By default, if people come back to them.
        min_user_count, min_item_count: Drop users and items with fewer distinct pairs, until none is left.
        split: "cutoff", "latest", "time", "leave-last-out" or "random". By default a given split is kept;
            else "cutoff" or "latest" with times, and "random" without.
        cutoff: The date from which rows are held out for test.
        numeric_tails: Whether bare numbers as tails are "items" or "values"; or the relations of values.
        date_order: "day-first" or "month-first", for dates such as 01/02/2024.
        decimal: "." or ",", for numbers such as 1,234.
        encoding: Of text files that are not UTF-8, UTF-16 or Windows-1252.
        allow_unlinked: Go on although almost no item is found in the graph or the item table.
        notes: JSON-able, and returned as `Dataset.notes`.
        progress: Called with the fraction done and a message.

    Raises:
        AmbiguousError: The input can be read in several ways; it names the option that settles which.
        KgexplainError: Any other fault in the input. The workspace is then unchanged.
    """
    workspace.check_name(name, "dataset")
    chosen: dict[str, Any] = {
        "columns": columns,
        "min_rating": min_rating,
        "dislike_below": dislike_below,
        "event_weights": event_weights,
        "repeats": {"yes": True, "no": False}.get(str(repeats), repeats),
        "min_user_count": min_user_count,
        "min_item_count": min_item_count,
        "split": split,
        "cutoff": cutoff,
        "seed": seed,
        "numeric_tails": numeric_tails,
        "date_order": date_order,
        "decimal": decimal,
        "encoding": encoding,
        "allow_unlinked": allow_unlinked or None,
    }
    chosen = {option: value for option, value in chosen.items() if value is not None}
    earlier = store.dataset_info(name) if append else None
    if earlier:
        chosen, notes = appending.carried_options(earlier, chosen), earlier.notes | (notes or {})
    options = Options(**chosen)
    tables = {
        "interactions": interactions,
        "triples": triples,
        "items": items,
        "entities": entities,
        "links": links,
        "users": users,
    }
    given = [Input(kind, source) for kind, sources in tables.items() for source in _listed(sources)]
    if folder is None and not _listed(interactions) and not append:
        raise KgexplainError(
            "Give a folder, or a table of interactions.", Hint("give the table", "interactions")
        )
    with scratch_database() as (con, scratch):
        stage = Stage(
            con, scratch, options, progress or (lambda *_: None), ImportReport(name, layout="tables")
        )
        stage.report.options = options.to_dict()
        stage.column_hints = appending.carried_columns(earlier) if earlier else {}
        opener = Opener(scratch, options.encoding)
        if folder is None:
            load_inputs(stage, opener, given, _READING)
        else:
            _load_folder(stage, opener, Path(folder).expanduser(), given)
        if earlier:
            appending.carry_over(stage, earlier)
        join_spellings(stage)
        stage.progress(0.6, "Weighing events")
        store_events(stage)
        store_attributes(stage)
        stage.progress(0.8, "Building the graph")
        collect_facts(stage)
        appending.drop_outdated_facts(stage)
        link_items(stage)
        store_graph(stage)
        stage.warn_of_odd_ids()
        stage.progress(0.9, "Saving")
        store.publish(write_file(stage, json.loads(json.dumps(notes or {}))), name, stage.report.fingerprint)
    stage.progress(1.0, "Imported")
    return stage.report


def _listed(sources: Sources | None) -> list[Source]:
    return (
        list(sources)
        if isinstance(sources, list | tuple)
        else []
        if sources is None
        else [cast(Source, sources)]
    )


def _load_folder(stage: Stage, opener: Opener, folder: Path, given: list[Input]) -> None:
    files = by_name(parts := opener.parts(folder))
    if not files and folder.is_file():
        raise KgexplainError(
            f"{folder.name} is a single table.", Hint("import it", "interactions", (folder.name,))
        )
    layout, inputs = inputs_of(folder.name or str(folder), files, opener, given)
    stage.report.layout = layout.name
    load_inputs(stage, opener, inputs, _READING)
    layout.finish(stage)
    read = {
        part for file in stage.report.files for part in (file.file.lower(), *file.file.lower().split("#"))
    }
    stage.report.not_read = [name for name in parts if name.lower() not in read]
