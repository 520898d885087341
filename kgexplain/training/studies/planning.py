"""From a design, a grid or a time budget to a study whose every setting has been checked."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from kgexplain import workspace
from kgexplain.data.store import dataset_info
from kgexplain.errors import KgexplainError
from kgexplain.models import configure, model_type
from kgexplain.training.studies.ready import Design, ready_design
from kgexplain.training.studies.study import WHOLE_DATA, Point, Study

Grid = Mapping[str, Sequence[Any]]

MOST_TRIALS = 5000
_MOST_CANDIDATES = 300
# What tuning tries, wherever a model has the setting: these values, and these multiples of its default.
_VALUES: Grid = {
    "dim": [32, 64, 128],
    "graph_first": [0.4, 0.55, 0.7, 0.85, 1.0],
    "hops": [1, 2, 3],
    "layers": [1, 2],
    "interval": [1, 3, 10],
    "edge_dropout": [0.2, 0.4, 0.6, 0.8],
    "message_dropout": [0.0, 0.1, 0.3, 0.5],
}
_MULTIPLES: Grid = {
    "learning_rate": [0.3, 1, 3],
    "l2": [0.1, 0.3, 1, 3, 10],
    "graph_weight": [0.3, 1, 3],
    "together_l2": [0.1, 0.2, 0.5, 1, 2, 4],
}
_TYPICAL_PENALTY = 300  # stands in for a ridge penalty, which has no fixed default


def plan_study(
    dataset: str,
    ready: str | None = None,
    *,
    models: Sequence[str] = (),
    grid: Grid | None = None,
    settings: Mapping[str, Any] | None = None,
    seeds: int = 3,
    name: str | None = None,
) -> Study:
    """A ready-made study, or every combination of `models` and `grid`.

    `grid` and `settings` may hold a model's settings, `train_share` and `graph_share`; a model
    ignores those that only the others have. With `ready`, `grid` replaces or adds to its values.
    """
    grid, settings = dict(grid or {}), dict(settings or {})
    if ready and models:
        raise KgexplainError(f"{ready} chooses its own models. Leave out either the study or the models.")
    if not (ready or models):
        raise KgexplainError("Name a ready-made study, or a model to run a grid on.")
    title = ", ".join(models) + (f" by {' and '.join(grid)}" if grid else "")
    design = ready_design(ready) if ready else Design(title, {model: {"model": model} for model in models})
    grid = {**design.grid, **grid}
    _check_keys([series["model"] for series in design.series.values()], grid, settings)
    if seeds < 1:
        raise KgexplainError(f"A study needs 1 seed or more, not {seeds}.")
    if (size := len(design.series) * math.prod(map(len, grid.values())) * seeds) > MOST_TRIALS:
        raise KgexplainError(f"That makes {size:,} trials, and a study holds at most {MOST_TRIALS:,}.")

    axis, points = next(iter(grid), ""), {}
    for (label, series), values in product(design.series.items(), product(*grid.values())):
        varied = dict(zip(grid, values, strict=True))
        series_label = ", ".join([label, *(f"{key}={varied[key]}" for key in grid if key != axis)])
        x = str(varied[axis]) if axis else ""
        points[series_label, x] = _point(series_label, x, settings | series | varied, design.task)
    stem = ready or "-".join([*models, *grid])
    return _study(dataset, name, stem, design, axis, list(points.values()), seeds)


def plan_tuning(
    dataset: str,
    model: str,
    budget: float,
    *,
    grid: Grid | None = None,
    settings: Mapping[str, Any] | None = None,
    name: str | None = None,
) -> Study:
    """A random search for `budget` seconds, starting from the defaults. `grid` replaces the usual values."""
    settings = dict(settings or {})
    if not 0 < budget < math.inf:
        raise KgexplainError(f"The time budget must be above 0 seconds, not {budget:g}.")
    space = dict(grid or {key: values for key, values in _usual_space(model).items() if key not in settings})
    _check_keys([model], space, settings)
    rng = np.random.default_rng(0)
    draws = [
        {key: values[int(rng.integers(len(values)))] for key, values in space.items()}
        for _ in range(_MOST_CANDIDATES)
    ]
    points: dict[str, Point] = {}
    defaults = configure(model, {}).model_dump()
    for varied in [{}, *draws]:
        changes = [f"{key}={value}" for key, value in varied.items() if value != defaults.get(key)]
        point = _point(
            ", ".join(changes) or "defaults", "", settings | varied | {"model": model}, "recommend"
        )
        points.setdefault(repr((point.settings, point.train_share, point.graph_share)), point)
    design = Design(f"Tuning {model}", {})
    return _study(dataset, name, f"tune-{model}", design, "", list(points.values()), 1, budget)


def _usual_space(model: str) -> Grid:
    config = configure(model, {})
    defaults = config.model_dump(exclude=config.idle)
    multiples = {
        key: [float(f"{(defaults[key] or _TYPICAL_PENALTY) * factor:.2g}") for factor in factors]
        for key, factors in _MULTIPLES.items()
        if key in defaults
    }
    return multiples | {key: values for key, values in _VALUES.items() if key in defaults}


def _check_keys(models: Iterable[str], grid: Grid, settings: Mapping[str, Any]) -> None:
    known = {key: None for model in models for key in model_type(model).config_type.model_fields} | WHOLE_DATA
    for key in [*grid, *settings]:
        if key not in known:
            raise KgexplainError(
                f"No model of this study has a setting {key!r}. They have: {', '.join(known)}."
            )
        if key in grid and key in settings:
            raise KgexplainError(f"{key} is varied by the study, so it cannot also be set.")
        if key in grid and not len(grid[key]):
            raise KgexplainError(f"The grid has no values for {key}.")
    if "protocol" in grid:
        raise KgexplainError("The protocols have different metrics. Run one study for each.")


def _point(series: str, x: str, chosen: Mapping[str, Any], task: str) -> Point:
    model = chosen["model"]
    fields = model_type(model).config_type.model_fields
    config = configure(model, {key: value for key, value in chosen.items() if key in fields})
    train_share, graph_share = (_share(key, chosen.get(key, whole)) for key, whole in WHOLE_DATA.items())
    return Point(series, x, model, config.model_dump(), train_share, graph_share, task)


def _share(key: str, value: Any) -> float:
    try:
        if 0 <= float(value) <= 1:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise KgexplainError(f"{key}={value!r} is not allowed. It must be a number from 0 to 1.")


def _study(
    dataset: str,
    name: str | None,
    stem: str,
    design: Design,
    axis: str,
    points: list[Point],
    seeds: int,
    budget: float | None = None,
) -> Study:
    info, clicks = dataset_info(dataset), points[0].settings["protocol"] == "ctr"
    name = workspace.check_name(name or f"{dataset[:30]}-{stem[:45]}{'-ctr' * clicks}", "study")
    rows = "test" if clicks or design.task == "graph" or info.splits["test"] else "validation"
    return Study(
        name, dataset, info.fingerprint, design.title, design.claim, axis, points, seeds, rows, budget
    )
