"""`recommend`, `explain`, `why-not` and `intents`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kgexplain.cli.options import Among, Ray, Replace, RunName, TopK
from kgexplain.cli.output import Json, emit, notice, progress_bar
from kgexplain.cli.views import Backtest, Opener, Through, on_view, open_run
from kgexplain.errors import KgexplainError

if TYPE_CHECKING:
    import pandas as pd

    from kgexplain.explain.scenario import Edits

User = Annotated[str | None, typer.Option(help="The user's id. Leave it out, with --add, for a new visitor.")]
Item = Annotated[str, typer.Option(help="The item's id.")]
Without = Annotated[
    list[str] | None, typer.Option(metavar="ITEM", help="Remove a history item; may be repeated.")
]
Add = Annotated[list[str] | None, typer.Option(metavar="ITEM", help="Add a history item; may be repeated.")]
Beta = Annotated[str | None, typer.Option(metavar="W,W,…", help="Intent weights in place of the user's own.")]


@on_view
def recommend(
    run: Opener,
    user: User = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every user.")] = False,
    among: Among = None,
    k: TopK = 10,
    without: Without = None,
    add: Add = None,
    beta: Beta = None,
    reasons: Annotated[bool, typer.Option("--reasons", help="Add each item's top reasons.")] = False,
    out: Annotated[Path | None, typer.Option(help="Write a .csv, .parquet or .duckdb file.")] = None,
    replace: Replace = False,
    ray: Ray = None,
    as_json: Json = False,
) -> None:
    """List the top k items for one user, a new visitor or everyone."""
    from kgexplain.analysis.table_files import check_target, write_table
    from kgexplain.jobs.executor import Executor

    edited, everyone = bool(without or add or beta), everyone or bool(among)
    if everyone and (user is not None or edited):
        raise KgexplainError("--all and --among cannot be combined with --user, --without, --add or --beta.")
    if reasons and edited:
        raise KgexplainError("--reasons describes stored users. For an edited history, use `explain`.")
    edits = {} if everyone else _edits(user, without, add, beta, "--user U or --all")
    if out is not None:
        check_target(out, replace=replace)
    loaded = run()
    users = loaded.users(among) if among else None
    if reasons:
        with progress_bar() as progress:
            executor = None if ray is None else Executor(ray=ray)
            table = loaded.recommendations_with_reasons(k, users if everyone else [user], progress, executor)
    else:
        table = loaded.recommend_all(k) if everyone else loaded.recommend(user, k, **edits)
        table = table if users is None else table[table["user"].isin(users)]
    if reasons and loaded.fidelity:
        notice(loaded.fidelity.sentence)
    if out is not None:
        write_table(table, out, replace=replace)
        notice(f"Wrote {len(table):,} rows to {out}.")
    if as_json:
        print(table.to_json(orient="records", double_precision=15))
    elif out is None:
        print(_text(loaded.what_if(user, k, **edits) if edited and user is not None else table))


@on_view
def explain(
    run: Opener,
    item: Item,
    user: User = None,
    k: Annotated[int, typer.Option("-k", min=1, help="The counterfactual's top k, and the most paths.")] = 10,
    paths: Annotated[int | None, typer.Option(min=0, help="The most paths, if not k.")] = None,
    without: Without = None,
    add: Add = None,
    beta: Beta = None,
    out: Annotated[Path | None, typer.Option(help="Also write one offline HTML file.")] = None,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Say why an item has its score for a user."""
    from kgexplain.outputs import output_file

    edits, loaded = _edits(user, without, add, beta), run()
    explanation = loaded.explain(user, item, k if paths is None else paths, **edits)
    removed = loaded.counterfactual(user, item, k, **edits)
    if removed is not None:
        closing = f"It leaves the top {k} without: {'; '.join(map(loaded.data.items.name, removed))}."
    elif not loaded.can("what_if"):
        closing = f"No counterfactual: {loaded.info.model} does not respond to the history."
    elif explanation.rank is None or explanation.rank > k:
        closing = f"No counterfactual: it is not in the top {k}."
    else:
        closing = "No counterfactual found."
    if out is not None:
        from kgexplain.viz.report import explanation_html

        if out.suffix.lower() not in (".html", ".htm"):
            raise KgexplainError(f"--out writes HTML, so {out.name!r} must end in .html.")
        with output_file(out, replace) as draft:
            draft.write_text(explanation_html(explanation), encoding="utf-8")
        notice(f"Wrote {out}.")
    result, text = explanation.to_dict() | {"counterfactual": removed}, f"{explanation!r}\n\n{closing}"
    if loaded.can("stand_in") and loaded.can("exact") and beta is None and not loaded.rules.mute:
        if loaded.has_stand_in:
            beside = loaded.through_stand_in.explain(user, item, k if paths is None else paths, **edits)
            result, text = (
                result | {"stand_in": beside.to_dict()},
                f"{text}\n\nThrough its stand-in:\n{beside!r}",
            )
        else:
            text += "\nFor reasons by history item and fact, add --through-stand-in."
    emit(result, as_json, text)


@on_view
def why_not(
    run: Opener,
    item: Item,
    user: User = None,
    rival: Annotated[str | None, typer.Option(help="Compare with this item instead of the cut-off.")] = None,
    k: TopK = 10,
    without: Without = None,
    add: Add = None,
    beta: Beta = None,
    as_json: Json = False,
) -> None:
    """Give an item's rank, and the exact parts of its gap to another item or to the cut-off."""

    contrast = run().why_not(user, item, rival, k, **_edits(user, without, add, beta))
    emit(contrast.to_dict(), as_json, repr(contrast))


def intents(
    run: RunName, backtest: Backtest = False, through: Through = False, as_json: Json = False
) -> None:
    """Show each intent's relation attention and the users' intent weights."""

    found = open_run(run, backtest, through).intents()
    alpha = found.alpha.set_axis(found.relation_names, axis=1).T.round(2).to_string()
    usual = found.beta.mean().round(2).to_string()
    text = (
        f"α, relations by intent:\n{alpha}\n\nMean β (--json gives each user's):\n{usual}\n\n{found.verdict}"
    )
    emit(found.to_dict() if as_json else None, as_json, text)


def _edits(
    user: str | None,
    without: list[str] | None,
    add: list[str] | None,
    beta: str | None,
    wanted: str = "--user U",
) -> "Edits":
    if user is None and not add:
        raise KgexplainError(f"Give {wanted}, or --add ITEM for a new visitor.")
    try:
        weights = None if beta is None else [float(weight) for weight in beta.split(",")]
    except ValueError:
        raise KgexplainError(f"--beta takes numbers with commas between them, not {beta!r}.") from None
    return {"without": without or [], "adding": add or [], "beta": weights}


def _text(table: "pd.DataFrame") -> str:
    table = table.drop(columns="note") if "note" in table and table["note"].isna().all() else table
    return (
        table.to_string(index=False, float_format="{:.4f}".format, na_rep="")
        if len(table)
        else "Nothing to list."
    )
