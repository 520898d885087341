"""The commands that bring data in and describe it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from kgexplain.cli.output import Json, emit, notice, progress_bar
from kgexplain.errors import Hint, KgexplainError

if TYPE_CHECKING:
    from kgexplain.data.report import ImportReport


def _table(help_: str) -> typer.models.OptionInfo:
    return Option(metavar="FILE", help=help_)


def import_(
    name: Annotated[str, Argument(help="What to call the dataset.")],
    folder: Annotated[
        Path | None, Argument(help="A folder, zip archive, workbook or database that holds the tables.")
    ] = None,
    interactions: Annotated[
        list[str] | None, _table("Who used what. FILE#NAME picks a sheet or table.")
    ] = None,
    items: Annotated[list[str] | None, _table("Item names; further columns become facts.")] = None,
    triples: Annotated[list[str] | None, _table("Facts as head, relation, tail.")] = None,
    entities: Annotated[list[str] | None, _table("Entity names.")] = None,
    links: Annotated[list[str] | None, _table("Which entity each item is.")] = None,
    users: Annotated[list[str] | None, _table("Attributes of users, for segments and filters.")] = None,
    append: Annotated[
        bool, Option("--append", help="Add the tables to the dataset; rows that overlap count once.")
    ] = False,
    column: Annotated[
        list[str] | None,
        Option(metavar="[TABLE.]ROLE=COLUMN", help="Map a column by name or number, as in user=buyer."),
    ] = None,
    min_rating: Annotated[float | None, Option(help="Keep rows rated at least this.")] = None,
    dislike_below: Annotated[
        float | None, Option(help="Lower ratings are dislikes. Default: the middle of the scale.")
    ] = None,
    event_weight: Annotated[
        list[str] | None,
        Option(metavar="TYPE=WEIGHT", help="As in view=0.1. A purchase has 1, and 0 leaves a type out."),
    ] = None,
    repeats: Annotated[
        Literal["yes", "no"] | None,
        Option(help="Recommend items that a user has. Default: if people come back to them."),
    ] = None,
    min_user_count: Annotated[int | None, Option(help="Keep users with at least this many items.")] = None,
    min_item_count: Annotated[int | None, Option(help="Keep items with at least this many users.")] = None,
    split: Annotated[
        str | None,
        Option(
            help="cutoff, latest, time, leave-last-out or random. "
            "Default: the given split; else cutoff or latest with times, and random without."
        ),
    ] = None,
    cutoff: Annotated[str | None, Option(metavar="DATE", help="Hold out the rows from this date on.")] = None,
    seed: Annotated[int | None, Option(help="Of the split. Default: 0.")] = None,
    numeric_tails: Annotated[
        str | None, Option(help="What bare numbers as tails are: items, values, or values of RELATION,...")
    ] = None,
    date_order: Annotated[str | None, Option(help="day-first or month-first, for 01/02/2024.")] = None,
    decimal: Annotated[str | None, Option(help="The decimal mark, for 1,234.")] = None,
    encoding: Annotated[str | None, Option(help="If not UTF-8, UTF-16 or Windows-1252.")] = None,
    allow_unlinked: Annotated[
        bool, Option("--allow-unlinked", help="Go on although almost no item is in the graph.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Import a folder, or single tables, as a dataset. Repeat a table's flag to combine several files."""
    from kgexplain.data.importing.pipeline import import_dataset

    with progress_bar() as progress:
        report = import_dataset(
            name,
            folder,
            interactions=interactions,
            triples=triples,
            items=items,
            entities=entities,
            links=links,
            users=users,
            append=append,
            columns=_column_choices(column or []),
            min_rating=min_rating,
            dislike_below=dislike_below,
            event_weights=_event_weights(event_weight or []),
            repeats=None if repeats is None else repeats == "yes",
            min_user_count=min_user_count,
            min_item_count=min_item_count,
            split=split,
            cutoff=cutoff,
            seed=seed,
            numeric_tails=numeric_tails,
            date_order=date_order,
            decimal=decimal,
            encoding=encoding,
            allow_unlinked=allow_unlinked,
            progress=progress,
        )
    _show(report, as_json)


def info(
    name: Annotated[str, Argument(help="A dataset.")],
    bad_rows: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write every line that was set aside or not fully read to this table."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Show a dataset's counts, file and import report."""
    from kgexplain.data.store import dataset_info

    found = dataset_info(name)
    if bad_rows:
        from kgexplain.analysis.table_files import write_table
        from kgexplain.data import stats

        rows = stats.bad_rows(found)
        notice(f"Wrote {len(rows):,} lines to {write_table(rows, bad_rows, 'bad_rows')}.")
    notes: dict[str, object] = {
        key: found.notes[key] for key in ("about", "credit", "terms") if key in found.notes
    }
    details = {"path": str(found.path), "created": found.created, **notes}
    text = "\n".join(
        [
            found.report.worded(Hint.as_flag),
            "",
            *(f"{key.capitalize()}: {value}" for key, value in details.items()),
        ]
    )
    emit(_summary(found.report) | details, as_json, text)


def fetch(
    name: Annotated[str, Argument(help="movielens-100k, lastfm or dbbook.")],
    from_folder: Annotated[
        Path | None,
        Option(
            "--from",
            "--from-folder",
            metavar="FOLDER",
            help="Take the files from here instead of downloading.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Download a public dataset and import it."""
    from kgexplain.data.sources import fetch as public

    source = public.source(name)
    notice(f"Credit: {source.credit}\nTerms: {source.terms}")
    with progress_bar() as progress:
        report = public.fetch(name, from_folder, progress)
    _show(report, as_json)


def _column_choices(flags: list[str]) -> dict[str, str]:
    choices: dict[str, str] = {}
    for flag in flags:
        role, equals, column = flag.partition("=")
        if not equals:
            raise KgexplainError(f"--column takes ROLE=COLUMN, as in user=buyer, not {flag!r}.")
        choices[role.strip()] = column
    return choices


def _event_weights(flags: list[str]) -> dict[str, float]:
    weights: dict[str, float] = {}
    for flag in flags:
        name, _, weight = flag.rpartition("=")
        try:
            weights[name] = float(weight)
        except ValueError:
            raise KgexplainError(f"--event-weight takes TYPE=WEIGHT, as in view=0.1, not {flag!r}.") from None
    return weights


def _summary(report: "ImportReport") -> dict[str, object]:
    return {
        **report.counts,
        "name": report.name,
        "fingerprint": report.fingerprint,
        "report": report.to_dict(),
    }


def _show(report: "ImportReport", as_json: bool) -> None:
    if as_json:  # what the text would have made plain must not pass unseen
        for caution in report.cautions():
            notice(f"Warning: {caution.worded(Hint.as_flag)}")
        for rows in report.set_aside:
            notice(f"Set aside: {rows}")
    emit(_summary(report), as_json, report.worded(Hint.as_flag))
    if report.unread_cells or any(rows.count > len(rows.lines) for rows in report.set_aside):
        notice(f"For every such line: kgexplain info {report.name} --bad-rows FILE.csv")
