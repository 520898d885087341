"""`train`, `evaluate` and `audit`."""

from typing import TYPE_CHECKING, Annotated

import typer

from kgexplain.cli.options import Ray, RunName, Settings, Workers, parse_settings
from kgexplain.cli.output import Json, emit, progress_bar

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
    from kgexplain.api import run as api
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


def evaluate(run: RunName, as_json: Json = False) -> None:
    """Measure a run on its held-out rows."""
    from kgexplain.api.run import Run

    loaded = Run.load(run, view="backtest")
    metrics = loaded.evaluate()
    emit(metrics, as_json, _metrics_text(loaded.info, metrics))


def audit(run: RunName, workers: Workers = None, ray: Ray = None, as_json: Json = False) -> None:
    """Check whether the graph helps, the intents matter and the explanations are faithful."""
    from kgexplain.api.run import load_run
    from kgexplain.jobs.executor import Executor

    with progress_bar() as progress:
        result = load_run(run).audit(Executor(workers, ray), progress)
    emit(result.to_dict(), as_json, repr(result))


def _metrics_text(info: "RunInfo", metrics: dict[str, float]) -> str:
    if not metrics.keys() - {"graph_rmse"}:
        return "Its accuracy is unknown: no user has enough rows to hold one out."
    heading = (
        "On test rows:"
        if info.measured_on == "test"
        else "On validation rows (the dataset has no test rows):"
    )
    return "\n".join([heading, *(f"  {name:<15}{value:.4f}" for name, value in metrics.items())])
