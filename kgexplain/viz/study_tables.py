"""A study's results as text, for the terminal and the dashboard alike."""

import pandas as pd

from kgexplain.training.studies.results import StudyResult

_BEST_SHOWN = 10  # of a tuning study's trials


def summary_table(result: StudyResult, metric: str | None = None) -> pd.DataFrame:
    """Means ± half their 95% interval. For tuning, the best trials by validation, and no test figures."""
    study = result.study
    if study.budget:
        best = (
            result.summary("validation").nlargest(_BEST_SHOWN, "mean")
            if result.best
            else pd.DataFrame(columns=["series", "mean"])
        )
        return pd.DataFrame(
            {f"validation {study.measure}": best["mean"].map("{:.4f}".format), "settings": best["series"]}
        )
    rows = in_axis_order(result.summary(metric))
    several = len({point.series for point in study.points}) > 1 or not study.axis
    table = ({"series": rows["series"]} if several else {}) | ({study.axis: rows["x"]} if study.axis else {})
    table[metric or study.measure] = list(map(_figure, rows["mean"], rows["high"]))
    table[f"change from {result.reference}"] = [
        _figure(mean, high, "+") for mean, high in zip(rows["change"], rows["change_high"], strict=True)
    ]
    return pd.DataFrame(table | {"seeds": rows["seeds"]})


def in_axis_order(summary: pd.DataFrame) -> pd.DataFrame:
    """Series by series, with numeric values ascending."""
    keys = {"_series": pd.factorize(summary["series"])[0], "_x": pd.to_numeric(summary["x"], errors="coerce")}
    return summary.assign(**keys).sort_values(list(keys), kind="stable").drop(columns=list(keys))


def best_sentence(result: StudyResult) -> str | None:
    if (best := result.best) is None:
        return None
    study, outcome = result.study, result.outcomes[best.key]
    where = f", {study.axis} = {best.point.x}" if study.axis else ""
    scores = f"{outcome.validation:.4f} on validation"
    if study.measured_on == "test" and outcome.metrics:
        scores += f" and {outcome.metrics[study.measure]:.4f} on test rows"
    return (
        f"Best by validation: {best.point.series}{where}, seed {best.seed}. Its {study.measure} is {scores}."
    )


def _figure(mean: float, high: float, sign: str = "") -> str:
    if pd.isna(mean):
        return ""
    return f"{mean:{sign}.4f}" + ("" if pd.isna(high) else f" ± {high - mean:.4f}")
