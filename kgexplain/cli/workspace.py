"""`list` and `delete`."""

import sys
from typing import Annotated, Any

import typer

from kgexplain.cli.output import Json, emit, notice
from kgexplain.errors import KgexplainError, NotFoundError


def list_(as_json: Json = False) -> None:
    """List the datasets and runs of the workspace."""
    from kgexplain.data import store
    from kgexplain.runs import store as run_store
    from kgexplain.workspace import home

    (readable, broken), (saved, broken_runs) = store.survey(), run_store.survey()
    datasets: list[dict[str, Any]] = [{"name": info.name} | info.counts for info in readable]
    runs: list[dict[str, Any]] = [
        {key: getattr(info, key) for key in ("name", "model", "dataset", "metrics", "verified")}
        for info in saved
    ]
    unreadable = [*broken.values(), *broken_runs.values()]
    lines = [f"Workspace: {home()}", "", "Datasets:" if datasets else "No datasets yet."]
    for row in datasets:
        lines.append(
            "  {name}: {users:,} users, {items:,} items, {interactions:,} rows, {triples:,} facts".format(
                **row
            )
        )
    lines += ["", "Runs:" if runs else "No runs yet."]
    for row in runs:
        headline = [f", {name} {value:.3f}" for name, value in row["metrics"].items()][:1]
        headline += [" (unverified)"] * (bool(headline) and not row["verified"])
        lines.append(f"  {row['name']}: {row['model']} on {row['dataset']}{''.join(headline)}")
    for message in unreadable:
        notice(message)
    emit({"datasets": datasets, "runs": runs, "unreadable": unreadable}, as_json, "\n".join(lines))


def delete(
    name: Annotated[str, typer.Argument(help="A run or a dataset.")],
    dataset: Annotated[bool, typer.Option("--dataset", help="The name is a dataset's.")] = False,
    run: Annotated[bool, typer.Option("--run", help="The name is a run's.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: Json = False,
) -> None:
    """Delete a run, or a dataset with its runs, studies and jobs. Asks first."""
    from kgexplain.api import deleting
    from kgexplain.data import store
    from kgexplain.runs import store as run_store

    is_run = not dataset and name in run_store.run_names()
    is_dataset = not run and name in store.dataset_names()
    if is_run and is_dataset:
        raise KgexplainError(f"{name!r} is both a run and a dataset. Add --run or --dataset.")
    if not (is_run or is_dataset):
        raise NotFoundError(f"There is no such run or dataset: {name!r}. `kgexplain list` shows them.")
    remove = deleting.delete_run if is_run else deleting.delete_dataset
    if not yes:
        print(f"Delete {remove(name, dry_run=True)}? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise KgexplainError("Nothing was deleted. Answer y, or pass --yes.")
    gone = remove(name)
    if as_json:
        notice(f"Deleted {gone}.")
    emit({"datasets": gone.datasets, "runs": gone.runs}, as_json, f"Deleted {gone}.")
