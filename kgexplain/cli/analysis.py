"""`compare`, `changes`, `audience`, `segments`, `report`, `export-run` and `import-run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from kgexplain.cli.options import Among, Replace, RunName, TopK
from kgexplain.cli.output import Json, emit, progress_bar
from kgexplain.cli.views import Opener, Through, on_view, open_run
from kgexplain.errors import KgexplainError

if TYPE_CHECKING:
    import pandas as pd

_ROWS = 10  # of a long table in the text; --json has them all


def compare(
    runs: Annotated[list[str], Argument(metavar="RUN RUN...", help="Saved runs on one dataset.")],
    metric: Annotated[str, Option(help="The metric of the intervals and differences.")] = "ndcg@20",
    user: Annotated[str | None, Option(help="Add this user's ranks under the first two runs.")] = None,
    as_json: Json = False,
) -> None:
    """Compare runs with one another and with the baselines."""
    from kgexplain.analysis import comparison
    from kgexplain.analysis.entity_share import entity_share
    from kgexplain.evaluation.groups import records

    with progress_bar() as progress:
        found = comparison.compare(*runs, progress=progress)
        for run in found.runs.values():
            if run.can("stand_in"):
                run.today.fit_stand_in(progress)
    in_kind = found.leanings()
    ranks = None if user is None else found.ranks(user)
    shares = {name: entity_share(run) for name, run in found.runs.items() if run.can("graph_task")}
    if as_json:
        more = {"entity_share": {name: share.to_dict() for name, share in shares.items()}}
        more["leanings"] = in_kind.to_dict()
        return emit(
            found.to_dict(metric) | more | ({} if ranks is None else {"ranks": records(ranks)}), True, ""
        )
    pair = f"first: {runs[0]}, second: {runs[1]}"
    tables = {
        "What a top-10 score rests on": _by_run(in_kind.by_kind),
        "Of that, graph paths by relation": _by_run(in_kind.by_relation)[:_ROWS],
        "Beyond accuracy, top 20": found.beyond_accuracy(),
        "Share of the top 10 in common": found.overlap().reset_index(names="run"),
        f"Where they disagree most ({pair})": found.disagreements(n=5),
    } | ({} if ranks is None else {f"Ranks for {user} ({pair})": ranks})
    lines = found.verdicts(metric) + [
        f"{share.share:.0%} of the scores of {name} comes through the item's entity, "
        f"over {len(share.shares):,} of its recommendations."
        for name, share in shares.items()
    ]
    print(
        _text({"Metrics": found.metrics()}),
        "\n".join(lines),
        "\n".join(in_kind.sentences),
        _text(tables),
        sep="\n\n",
    )


def changes(
    old: Annotated[str, Argument(metavar="RUN_A", help="The earlier run.")],
    new: Annotated[str, Argument(metavar="RUN_B", help="The later one, on any version of the dataset.")],
    user: Annotated[str | None, Option(help="Also split this user's moves by cause.")] = None,
    k: TopK = 10,
    as_json: Json = False,
) -> None:
    """Say what moved between two runs, and why."""
    from kgexplain.api import run

    found = run.changes(old, new, user, k)
    tables = {"Rose": found.rose(), "Fell": found.fell()}
    tables |= {} if found.moves is None else {f"Places gained for {user}, and by what": found.moves}
    emit(found.to_dict(), as_json, f"{found.sentence}\n\n{_text(tables)}".rstrip())


@on_view
def audience(
    run: Opener,
    item: Annotated[str | None, Option(help="Who gets this item, and through what.")] = None,
    entity: Annotated[str | None, Option(help="Which recommendations this entity drives.")] = None,
    k: TopK = 10,
    as_json: Json = False,
) -> None:
    """Look at recommendations from an item's or an entity's side."""
    if (item is None) == (entity is None):
        raise KgexplainError("Give --item ITEM or --entity ENTITY.")
    loaded = run()
    if entity is not None:
        driven = loaded.influence(entity, k)
        tables = {"Items": driven.items, "Recommendations": driven.recommendations}
        return emit(driven.to_dict(), as_json, f"{driven.sentence}\n\n{_text(tables, _ROWS)}".rstrip())
    found = loaded.audience(item, k)
    tables = {
        "Mean score": found.totals.drop(columns="kind"),
        "By fact": found.by_fact.drop(columns="entity"),
        "Liked together with": found.by_together.drop(columns="item"),
        "By intent": found.by_intent.drop(columns="intent"),
        "Users": found.users,
    }
    verdict = (
        f"\n\n{loaded.last_audit().findings['intents']['verdict']}"
        if len(found.by_intent) and not found.fidelity
        else ""
    )
    emit(found.to_dict(), as_json, f"{found.sentence}\n\n{_text(tables, _ROWS)}{verdict}".rstrip())


def segments(
    run: RunName,
    n: Annotated[int, Option("-n", min=1, help="How many best and worst served users.")] = 5,
    among: Among = None,
    through: Through = False,
    as_json: Json = False,
) -> None:
    """Group users by intent, activity and attribute, and list the best and worst served."""
    found = open_run(run, through=through).segments(among)
    groups = {"By intent": found.by_intent, "By activity": found.by_activity}
    groups |= {f"By the attribute {name}": table for name, table in found.by_attribute.items()}
    tables = {
        name: table.assign(typical_items=table["typical_items"].map("; ".join))
        for name, table in groups.items()
    }
    tables |= {"Best served": found.best_served(n), "Worst served": found.worst_served(n)}
    emit(found.to_dict(n), as_json, f"{found.verdict}\n\n{_text(tables)}")


@on_view
def report(
    run: Opener,
    out: Annotated[Path, Option(metavar="FILE.html", help="Where to write it.")],
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Write one offline page on a run, for a reader who will not open the dashboard."""
    from kgexplain.outputs import check_output, output_file

    if out.suffix.lower() not in (".html", ".htm"):
        raise KgexplainError(f"--out writes HTML, so {out.name!r} must end in .html.")
    check_output(out, replace)
    loaded = run()
    with progress_bar() as progress, output_file(out, replace) as draft:
        draft.write_text(loaded.report_html(progress), "utf-8")
    emit({"run": loaded.name, "file": str(out)}, as_json, f"Wrote {out}.")


def export_run(
    run: RunName,
    file: Annotated[Path | None, Argument(help="A .kgrun file; by default RUN.kgrun.")] = None,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Write a run and its dataset, with every user's rows, to one file."""
    from kgexplain.runs import bundle

    path = bundle.export_run(run, file or f"{run}{bundle.SUFFIX}", replace=replace)
    size = path.stat().st_size
    emit({"run": run, "file": str(path), "bytes": size}, as_json, f"Wrote {path} ({size / 1e6:.1f} MB).")


def import_run(
    file: Annotated[Path, Argument(help="A file from export-run.")],
    name: Annotated[str | None, Option(help="Another name for the run.")] = None,
    replace: Annotated[bool, Option("--replace", help="Replace a run of that name.")] = False,
    as_json: Json = False,
) -> None:
    """Add an exported run and its dataset to the workspace."""
    from kgexplain.runs import bundle

    info = bundle.import_run(file, name, replace=replace)
    found = {"run": info.name, "model": info.model, "dataset": info.dataset, "metrics": info.metrics}
    emit(found, as_json, f"Imported the {info.model} run {info.name!r} with its dataset {info.dataset!r}.")


def _by_run(shares: "pd.DataFrame") -> "pd.DataFrame":
    table = shares.pivot_table("share", "name", "run", aggfunc="sum", fill_value=0, sort=False)
    return table.rename_axis(columns=None).reset_index()


def _text(tables: dict[str, "pd.DataFrame"], most: int | None = None) -> str:
    """The tables that have rows, each under its title."""
    return "\n\n".join(
        f"{title}{f' (first {most} of {len(table):,})' if most and len(table) > most else ''}:\n"
        + table[:most].to_string(index=False, float_format="{:.4f}".format, na_rep="")
        for title, table in tables.items()
        if len(table)
    )
