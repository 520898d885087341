"""`kgexplain study`: grids of settings, the papers' experiments, and tuning."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from kgexplain.cli.options import Ray, Replace, Settings, Workers, parse_settings
from kgexplain.cli.output import Json, emit, notice, progress_bar
from kgexplain.errors import KgexplainError
from kgexplain.training.studies.ready import READY

if TYPE_CHECKING:
    from kgexplain.training.studies.results import StudyResult
    from kgexplain.training.studies.study import Study

app = typer.Typer(help="Run grids of settings, the papers' experiments, or tuning.", no_args_is_help=True)

Dataset = Annotated[str, Argument(help="A dataset.")]
Stored = Annotated[str, Argument(metavar="STUDY", help="A stored study.")]
Name = Annotated[str | None, Option(help="What to call the study; by default, after its dataset and kind.")]
Grid = Annotated[list[str] | None, Option(metavar="KEY=V1,V2", help="Values to try; may be repeated.")]
Keep = Annotated[str | None, Option(metavar="RUN", help="Save the best trial by validation as this run.")]


@app.command()
def run(
    dataset: Dataset,
    ready: Annotated[str | None, Argument(help=f"A ready-made study: {', '.join(READY)}.")] = None,
    model: Annotated[list[str] | None, Option(help="For a grid of your own; may be repeated.")] = None,
    grid: Grid = None,
    settings: Settings = None,
    seeds: Annotated[int, Option(min=1, help="How many seeds, counted from 0.")] = 3,
    name: Name = None,
    keep: Keep = None,
    workers: Workers = None,
    ray: Ray = None,
    as_json: Json = False,
) -> None:
    """Run a ready-made study or a grid. Run it again to resume, or to add seeds or values."""
    from kgexplain.training.studies.planning import plan_study

    fixed = parse_settings(settings)
    study = plan_study(
        dataset, ready, models=model or (), grid=_grid(grid), settings=fixed, seeds=seeds, name=name
    )
    _run(study, keep, workers, ray, as_json)


@app.command()
def tune(
    dataset: Dataset,
    model: Annotated[str, Option(help="The model to tune.")] = "kgin-grounded",
    budget: Annotated[float, Option(metavar="SECONDS", help="How long to search.")] = 120,
    grid: Grid = None,
    settings: Settings = None,
    name: Name = None,
    keep: Keep = None,
    workers: Workers = None,
    ray: Ray = None,
    as_json: Json = False,
) -> None:
    """Search for a model's best settings within a time budget."""
    from kgexplain.training.studies.planning import plan_tuning

    study = plan_tuning(
        dataset, model, budget, grid=_grid(grid), settings=parse_settings(settings), name=name
    )
    _run(study, keep, workers, ray, as_json)


@app.command()
def resume(
    name: Stored, keep: Keep = None, workers: Workers = None, ray: Ray = None, as_json: Json = False
) -> None:
    """Run the trials that a study still lacks; with --keep, also save its best trial."""
    _run(name, keep, workers, ray, as_json)


@app.command()
def show(
    name: Stored,
    metric: Annotated[str | None, Option(help="By default, the one that validation uses.")] = None,
    chart: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the chart, as offline HTML.")
    ] = None,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Show a study's results, also while it runs."""
    from kgexplain.outputs import output_file
    from kgexplain.training.studies.store import load_study

    result = load_study(name)
    value, text = result.to_dict(metric), _text(result, metric)
    if chart:
        from kgexplain.viz.studies import study_chart

        with output_file(chart, replace) as draft:
            draft.write_text(study_chart(result, metric).to_html(), "utf-8")
    emit(value, as_json, text)


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the stored studies."""
    from kgexplain.training.studies.store import list_studies

    found = list_studies()
    rows = [{"name": r.study.name, "dataset": r.study.dataset, "complete": r.complete} for r in found]
    lines = [f"{r.study.name}: {r.study.title} on {r.study.dataset}, {r.status}" for r in found]
    emit(rows, as_json, "\n".join(lines) or "No study has been run yet.")


@app.command()
def delete(
    name: Stored,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: Json = False,
) -> None:
    """Delete a study. Runs kept from it stay."""
    from kgexplain.api.deleting import delete_study

    if not yes:
        typer.confirm(f"Delete {delete_study(name, dry_run=True)}?", abort=True, err=True)
    delete_study(name)
    emit({"studies": [name]}, as_json, f"Deleted the study {name!r}.")


def _run(study: "Study | str", keep: str | None, workers: int | None, ray: str | None, as_json: bool) -> None:
    from kgexplain.jobs.executor import Executor
    from kgexplain.runs.store import check_free
    from kgexplain.training.studies.running import run_study

    if keep:
        try:
            check_free(keep)
        except KgexplainError as error:  # these commands have no flag to replace a run
            raise KgexplainError(error.message) from None
    with progress_bar() as progress, redirect_stdout(sys.stderr):  # Ray prints its warnings
        result = run_study(study, Executor(workers, ray), progress)
    if keep:
        from kgexplain.api.training import keep_best

        keep_best(result.study.name, keep)
        notice(f"Saved the best trial as the run {keep!r}.")
    emit(result.to_dict() | {"run": keep}, as_json, _text(result))


def _grid(options: list[str] | None) -> dict[str, list[str]]:
    if wrong := [option for option in options or [] if "=" not in option]:
        raise KgexplainError(f"--grid takes KEY=V1,V2, as in dim=16,64, not {wrong[0]!r}.")
    return {key: text.replace(",", " ").split() for key, text in parse_settings(options).items()}


def _text(result: "StudyResult", metric: str | None = None) -> str:
    from kgexplain.training.studies.store import study_path
    from kgexplain.viz.study_tables import best_sentence, summary_table

    study, table = result.study, summary_table(result, metric)
    lines = [f"{study.title}, on {study.dataset}: {result.status}"]
    lines += [f"The paper's claim: {study.claim}"] if study.claim else []
    lines += ["", table.to_string(index=False), ""] if len(table) else []
    lines += [
        f"Failed: {t.point.series} {t.point.x}, seed {t.seed}. {o.error}"
        for t, o in result.finished
        if o.error
    ]
    lines += [best] if (best := best_sentence(result)) else []
    return "\n".join([*lines, f"Trials: {study_path(study.name)}"])
