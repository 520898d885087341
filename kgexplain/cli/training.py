"""`train`, `import-model`, `evaluate` and `audit`."""

from typing import TYPE_CHECKING, Annotated

import typer

from kgexplain.cli.options import Ray, RunName, Settings, Workers, parse_settings
from kgexplain.cli.output import Json, emit, notice, progress_bar

if TYPE_CHECKING:
    from kgexplain.runs.store import RunInfo


def train(
    dataset: Annotated[str, typer.Argument(help="An imported dataset.")],
    model: Annotated[
        str, typer.Option(help="kgin-grounded, kgin, mkr, ease, popular or most-bought.")
    ] = "kgin-grounded",
    name: Annotated[str | None, typer.Option(help="The run's name; by default DATASET-MODEL.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    settings: Settings = None,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite a run of that name.")] = False,
    as_json: Json = False,
) -> None:
    """Train a model and save it as a run."""
    from kgexplain.api import training as api
    from kgexplain.models import configure
    from kgexplain.runs.store import default_name, reserving
    from kgexplain.training.checkpoint import Epoch

    chosen = parse_settings(settings)
    most = getattr(configure(model, chosen), "epochs", 1)
    with reserving(name, default_name(dataset, model), replace) as name, progress_bar() as progress:

        def report(point: Epoch) -> None:
            stage = "Finished" if point.loss is None else f"Epoch {point.epoch}: loss {point.loss:.4f}"
            progress(
                1 if point.loss is None else point.epoch / most,
                f"{stage}" + f", validation {point.validation:.4f}" * (point.validation > 0),
            )

        progress(0, f"Training {model} on {dataset}")
        info = api.train(
            dataset,
            model,
            name,
            chosen,
            seed=seed,
            device=device,
            replace=replace,
            on_epoch=report,
            on_step=lambda step: progress(0, step),
        ).info
    verdicts = [found["verdict"] for found in info.checks.values() if found["holds"] is not None]
    result = {
        key: getattr(info, key)
        for key in ("seconds", "epochs", "metrics", "measured_on", "history", "checks")
    }
    epochs = f"{info.epochs} epochs and " * bool(info.epochs)
    heading = f"Saved the run {info.name!r} after {epochs}{info.seconds:.1f} s."
    emit(
        {"run": info.name} | result,
        as_json,
        "\n\n".join([heading, _metrics_text(info, info.metrics), *verdicts]),
    )


def import_model(
    dataset: Annotated[str, typer.Argument(help="The dataset whose users and items the files name.")],
    name: Annotated[str | None, typer.Option(help="The run's name; by default DATASET-imported.")] = None,
    lists: Annotated[str | None, typer.Option(metavar="FILE", help="user, item, and rank or score.")] = None,
    user_vectors: Annotated[str | None, typer.Option(metavar="FILE", help="A user, then numbers.")] = None,
    item_vectors: Annotated[str | None, typer.Option(metavar="FILE", help="An item, then numbers.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite a run of that name.")] = False,
    as_json: Json = False,
) -> None:
    """Make a run of another system's lists or vectors, with a stand-in that explains it."""
    from kgexplain.api import importing
    from kgexplain.runs.store import default_name, reserving

    files = {"lists": lists, "user_vectors": user_vectors, "item_vectors": item_vectors}
    with reserving(name, default_name(dataset, "imported"), replace) as name, progress_bar() as progress:
        run = importing.import_model(dataset, name, **files, replace=replace, progress=progress)
    fidelity, read = run.fit_stand_in(), run.info.checks["import"]["evidence"]
    result = {"run": name, "metrics": run.metrics, "verified": False, "fidelity": fidelity.share}
    said = [
        fidelity.beside(f"Saved the run {name!r}."),
        *read["notes"],
        "",
        _metrics_text(run.info, run.metrics),
    ]
    for note in read["notes"] if as_json else ():
        notice(note)
    emit(result | {"stand_in": fidelity.to_dict()} | read, as_json, "\n".join(said))


def evaluate(run: RunName, as_json: Json = False) -> None:
    """Measure a run on its held-out rows."""
    from kgexplain.api.run import Run
    from kgexplain.runs.store import UNVERIFIED

    loaded = Run.load(run, view="backtest")
    metrics = loaded.evaluate()
    if as_json and not loaded.info.verified:
        notice(UNVERIFIED)
    emit(metrics, as_json, _metrics_text(loaded.info, metrics))


def audit(run: RunName, workers: Workers = None, ray: Ray = None, as_json: Json = False) -> None:
    """Check whether the graph helps, the intents matter and the explanations are faithful."""
    from kgexplain.api.run import load_run
    from kgexplain.jobs.executor import Executor

    with progress_bar() as progress:
        result = load_run(run).audit(Executor(workers, ray), progress)
    emit(result.to_dict(), as_json, repr(result))


def _metrics_text(info: "RunInfo", metrics: dict[str, float]) -> str:
    from kgexplain.runs.store import UNVERIFIED

    if not metrics.keys() - {"graph_rmse"}:
        return "Its accuracy is unknown: no user has enough rows to hold one out."
    heading = (
        "On test rows:"
        if info.measured_on == "test"
        else "On validation rows (the dataset has no test rows):"
    )
    width = max(map(len, metrics))
    lines = [f"  {name:<{width}}  {value:.4f}" for name, value in metrics.items()]
    return "\n".join([heading, *lines, *[UNVERIFIED] * (not info.verified)])
