"""Two or more runs on one split, beside the baselines. All but one user's ranks come from stored lists."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from kgexplain.analysis.comparison import list_measures as measures
from kgexplain.analysis.comparison.contenders import (
    BASELINES,
    REPEATS_BASELINE,
    Contender,
    baseline,
    check_comparable,
    is_baseline,
)
from kgexplain.analysis.comparison.leads import leads_of, standing, verdicts_of
from kgexplain.analysis.comparison.one_user import rank_to_rank
from kgexplain.analysis.leanings import Leanings, leanings
from kgexplain.audit.finding import interval, judged
from kgexplain.data.graph import Graph
from kgexplain.errors import KgexplainError, NotFoundError
from kgexplain.evaluation.groups import (
    activity_groups,
    history_lengths,
    popularity_groups,
    records,
    sample_of,
)
from kgexplain.evaluation.metrics import K, hits_of, ranking_metrics
from kgexplain.evaluation.protocols import CAUGHT_UP, HeldOut
from kgexplain.models.ranking import overlap
from kgexplain.runs.record import TrainedRun
from kgexplain.runs.store import UNVERIFIED
from kgexplain.runs.views import BACKTEST

METRICS = tuple(f"{name}@{K}" for name in ("ndcg", "recall", "precision", "hit", "mrr"))
NDCG = METRICS[0]
DIVERSITY_USERS = 300
TOP = 10  # the part of the lists that overlap and disagreement look at


def compare(
    *runs: str | TrainedRun,
    baselines: Sequence[str] = BASELINES,
    progress: Callable[[float, str], None] | None = None,
) -> "Comparison":
    """Compare runs, or saved runs by name. Those on different data or splits are refused.

    The `baselines` join them, always with their default, tuned settings. Each is fitted once and kept.
    """
    loaded = [TrainedRun.load(run, view=BACKTEST) if isinstance(run, str) else run.measured for run in runs]
    check_comparable(loaded)
    return beside_baselines(loaded, baselines, progress)


def beside_baselines(
    loaded: list[TrainedRun],
    baselines: Sequence[str] = BASELINES,
    progress: Callable[[float, str], None] | None = None,
) -> "Comparison":
    """For one or more backtests on one split."""
    held_out = HeldOut(loaded[0].data)
    contenders = [Contender.of(run, held_out) for run in loaded]
    baselines = [model for model in baselines if model != REPEATS_BASELINE or loaded[0].data.repeats]
    missing = [model for model in baselines if not any(is_baseline(run.info, model) for run in loaded)]
    for number, model in enumerate(missing):
        if progress:
            progress(number / len(missing), f"Preparing the baseline {model}")
        contenders.append(baseline(model, loaded[0], held_out))
    return Comparison(loaded, contenders, held_out)


class Comparison:
    """Each table is computed when asked for. Intervals are 95% intervals over users, not seeds."""

    def __init__(self, runs: list[TrainedRun], contenders: list[Contender], held_out: HeldOut) -> None:
        self.runs = {run.name: run for run in runs}
        self.contenders = {contender.name: contender for contender in contenders}
        self.data, self.held_out = held_out.data, held_out
        self.is_click = runs[0].info.config["protocol"] == "ctr"
        self._unverified = {run.name: f"{run.name}: {UNVERIFIED}" for run in runs if not run.info.verified}
        self._differences: dict[str, pd.DataFrame] = {}

    def __repr__(self) -> str:
        return "\n".join([self.metrics().to_string(index=False, float_format="%.4f"), "", *self.verdicts()])

    def metrics(self) -> pd.DataFrame:
        """run, model, the metrics that training reported (click protocol: auc and accuracy), seconds.

        With an imported run among them, also `verified`, which is false for that.
        """
        names = ("auc", "accuracy") if self.is_click else METRICS
        return pd.DataFrame(
            {"run": one.name, "model": one.model}
            | {name: one.metrics.get(name, np.nan) for name in names}
            | {"seconds": one.seconds}
            | ({"verified": one.name not in self._unverified} if self._unverified else {})
            for one in self.contenders.values()
        )

    def intervals(self, metric: str = NDCG) -> pd.DataFrame:
        """run, mean, low, high."""
        rows = [{"run": name} | interval(values) for name, values in self._per_user(metric).items()]
        return pd.DataFrame(rows, columns=["run", "mean", "low", "high"])

    def differences(self, metric: str = NDCG) -> pd.DataFrame:
        """Each run against the others, user by user: run, against, the lead's mean, low and high, and clear.

        The one ahead stands first. A lead is clear when its interval is above zero and it is at least 1%.
        """
        if metric not in self._differences:  # several views start from it
            self._differences[metric] = leads_of(self._per_user(metric), self.runs)
        return self._differences[metric].copy()

    def verdicts(self, metric: str = NDCG) -> list[str]:
        """`differences` in words."""
        leads = verdicts_of(self.differences(metric), metric, len(self.held_out.users))
        return [*leads, *self._caught_up(), *self._unverified.values()]

    def conclusion(self, metric: str = NDCG) -> str:
        """Which run is best, and how it stands against each other run and baseline."""
        means = {name: values.mean() for name, values in self._per_user(metric).items()}
        if not means:
            return "No rows are held out, so no lead can be measured."
        best = max(self.runs, key=lambda name: means[name])
        opening = f"Of these runs, {best} has the highest {metric}, {means[best]:.3f}."
        place = f"It is {standing(self.differences(metric), best)}"
        said = f"{opening} {judged(len(self.held_out.users), True, place, place)[1]}."
        return " ".join([said, *self._caught_up(), *self._unverified.values()])

    def by_activity(self, metric: str = NDCG) -> pd.DataFrame:
        """group (of users, by history length), users, run, mean, low, high."""
        groups = activity_groups(self.data)[self.held_out.users].remove_unused_categories()
        rows = [
            {"group": group, "users": int((groups == group).sum()), "run": name}
            | interval(values[groups == group])
            for group in groups.categories
            for name, values in self._per_user(metric).items()
        ]
        return pd.DataFrame(rows, columns=["group", "users", "run", "mean", "low", "high"])

    def by_popularity(self) -> pd.DataFrame:
        """group (of items), run, recall (of the group's held-out rows) and share (of all list places)."""
        groups, tables = popularity_groups(self.data), []
        count = len(groups.categories)
        wanted = np.bincount(groups.codes[self.held_out.items.indices], minlength=count)
        for name, one in self.contenders.items():
            found = np.bincount(groups.codes[one.judged[self._hits[name]]], minlength=count)
            places = np.bincount(groups.codes[one.lists[one.lists >= 0]], minlength=count)
            recall, share = found / np.where(wanted, wanted, np.nan), places / max(places.sum(), 1)
            tables.append(
                pd.DataFrame({"group": groups.categories, "run": name, "recall": recall, "share": share})
            )
        return pd.concat(tables, ignore_index=True)

    def beyond_accuracy(self) -> pd.DataFrame:
        """run, coverage, novelty, diversity (over a sample of diversity_users), popularity_bias, gini."""
        users = sample_of(np.arange(len(self.data.users)), DIVERSITY_USERS)
        vectors = measures.fact_vectors(Graph.of(self.data))
        return pd.DataFrame(
            {"run": name} | measures.describe(one.lists, self.data, users, vectors)
            for name, one in self.contenders.items()
        )

    def leanings(self) -> Leanings:
        """How the runs differ in kind. Stand-ins that are not at hand are fitted."""
        return leanings(self.runs.values())

    def curves(self) -> pd.DataFrame:
        """run, epoch, seconds, loss, validation. A run's last row has no loss: it is the finished model."""
        return pd.DataFrame(
            {"run": one.name} | point for one in self.contenders.values() for point in one.history
        )

    def overlap(self) -> pd.DataFrame:
        """runs × runs: the mean share of a user's top 10 that two runs have in common."""
        names = list(self.contenders)
        table = pd.DataFrame(1.0, names, names)
        for first, second in combinations(names, 2):
            table.loc[first, second] = table.loc[second, first] = self._overlap(first, second).mean()
        return table

    def by_user(
        self, first: str | None = None, second: str | None = None, metric: str = NDCG
    ) -> pd.DataFrame:
        """Every user under two runs, by default the first two, with the largest lead of the first on top.

        Columns: user, history, overlap (of the top 10s), first, second (the metric), and lead (first less
        second). The last three are missing for a user without held-out rows.
        """
        pair = self._pair(first, second)
        values = np.full((2, len(self.data.users)), np.nan)
        if len(self.held_out.users):
            values[:, self.held_out.users] = [self._per_user(metric)[name] for name in pair]
        table = {
            "user": self.data.users.ids,
            "history": history_lengths(self.data),
            "overlap": self._overlap(*pair),
        }
        table |= {"first": values[0], "second": values[1], "lead": values[0] - values[1]}
        return pd.DataFrame(table).sort_values("lead", ascending=False, kind="stable", ignore_index=True)

    def disagreements(self, first: str | None = None, second: str | None = None, n: int = 20) -> pd.DataFrame:
        """The users whose top 10s share least, and of those, whose NDCG@20 differs most.

        Columns: user, history, overlap, ndcg_first, ndcg_second. The default runs are the first two.
        """
        table = self.by_user(first, second)
        table = table.iloc[np.lexsort((-table.pop("lead").abs().fillna(0), table["overlap"]))[:n]]
        return table.rename(columns={"first": "ndcg_first", "second": "ndcg_second"}).reset_index(drop=True)

    def ranks(
        self, user: object, first: str | None = None, second: str | None = None, k: int = TOP
    ) -> pd.DataFrame:
        """The items in either run's top k for one user: item, name, rank_first, rank_second, hit."""
        return rank_to_rank(*(self.runs[name] for name in self._pair(first, second)), user=user, k=k)

    def to_dict(self, metric: str = NDCG) -> dict[str, Any]:
        """Plain values for JSON."""
        tables = {"metrics": self.metrics(), "intervals": self.intervals(metric)}
        tables |= {"differences": self.differences(metric), "by_activity": self.by_activity(metric)}
        for name in "by_popularity", "beyond_accuracy", "curves", "disagreements":
            tables[name] = getattr(self, name)()
        plain = {"dataset": self.data.name, "runs": list(self.runs), "metric": metric}
        words: dict[str, Any] = {"conclusion": self.conclusion(metric), "verdicts": self.verdicts(metric)}
        words |= {"overlap": self.overlap().to_dict()}
        return plain | {name: records(table) for name, table in tables.items()} | words

    @cached_property
    def _hits(self) -> dict[str, np.ndarray]:
        return {name: hits_of(one.judged, self.held_out.items) for name, one in self.contenders.items()}

    @cached_property
    def _metrics(self) -> dict[str, dict[str, np.ndarray]]:
        return {name: ranking_metrics(hits, self.held_out.counts) for name, hits in self._hits.items()}

    def _caught_up(self) -> list[str]:
        """The order of the runs once their histories reach up to the test rows, where that was measured."""
        known = {n: one.metrics[CAUGHT_UP] for n, one in self.contenders.items() if CAUGHT_UP in one.metrics}
        order = ", ".join(f"{name} {known[name]:.3f}" for name in sorted(known, key=lambda n: -known[n]))
        return [
            "These lists skip the validation rows, which come just before the test rows. Read up to the test "
            f"rows, as today's lists are read up to today, the same models reach {NDCG}: {order}."
        ] * (len(known) > 1)

    def _per_user(self, metric: str) -> dict[str, np.ndarray]:
        """Each run's values by held-out user; empty where no row is held out."""
        if metric not in METRICS:
            raise KgexplainError(f"There is no per-user metric {metric!r}. Choose from {', '.join(METRICS)}.")
        return {name: values[metric] for name, values in self._metrics.items() if len(values[metric])}

    def _overlap(self, first: str, second: str) -> np.ndarray:
        # In column order, numpy's inner loop runs over the users, which is several times quicker.
        return overlap(*(np.asfortranarray(self.contenders[name].lists[:, :TOP]) for name in (first, second)))

    def _pair(self, first: str | None, second: str | None) -> tuple[str, str]:
        first = first or next(name for name in self.runs if name != second)
        second = second or next(name for name in self.runs if name != first)
        for name in {first, second} - set(self.runs):
            raise NotFoundError(f"The run {name!r} is not among {', '.join(self.runs)}.")
        return first, second
