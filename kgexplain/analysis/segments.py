"""Users in groups, by leading intent, by activity and by attribute, with how well each is served."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from kgexplain.analysis import attributes
from kgexplain.audit import last_audit
from kgexplain.audit.finding import FEWEST_USERS, interval, not_applicable
from kgexplain.data.dataset import Dataset
from kgexplain.evaluation.groups import activity_groups, history_lengths, records
from kgexplain.evaluation.protocols import HeldOut
from kgexplain.models.histories import Histories
from kgexplain.runs.record import TrainedRun

TYPICAL_ITEMS = 3
NO_LEADING_INTENT = "No leading intent"
_LEAD = 1.1  # times the mean weight; without a margin, rounding would sort users whose β is even
_COLUMNS = ["segment", "users", "share", "ndcg", "low", "high", "typical_items", "example"]


@dataclass(frozen=True, eq=False)
class Segments:
    """A segment's `ndcg` is the mean NDCG@20 of its users with held-out rows.

    `low` and `high` are its 95% interval, and are missing for fewer than 20 such users. Its
    `example` is the user for whom its intent stands out most, or with the median history length.
    """

    users: pd.DataFrame  # user, history, held_out (rows), ndcg, activity, and intent where there are any
    by_activity: pd.DataFrame  # segment, users, share, ndcg, low, high, typical_items, example
    by_intent: pd.DataFrame  # the same; empty without intents
    beta: pd.DataFrame  # user ids × intents; no columns without intents
    verdict: str  # the audit's, on whether the intents matter
    intents_matter: bool
    by_attribute: dict[str, pd.DataFrame]  # like `by_activity`, for each attribute of the users
    attributes: pd.DataFrame  # each user's group under each attribute, in the order of `users`

    def best_served(
        self, n: int = 10, segment: str | None = None, attribute: str | None = None
    ) -> pd.DataFrame:
        """Highest NDCG@20 first; of equals, those with more held-out rows."""
        return self._judged(segment, attribute).nlargest(n, ["ndcg", "held_out"]).reset_index(drop=True)

    def worst_served(
        self, n: int = 10, segment: str | None = None, attribute: str | None = None
    ) -> pd.DataFrame:
        """Lowest NDCG@20 first; of equals, those with more held-out rows, which were all missed alike."""
        users = self._judged(segment, attribute)
        order = np.lexsort((-users["held_out"], users["ndcg"]))
        return users.iloc[order[:n]].reset_index(drop=True)

    def to_dict(self, n: int = 10) -> dict[str, Any]:
        """Plain values for JSON, without the tables that have a row for every user."""
        tables = {"by_activity": self.by_activity, "by_intent": self.by_intent}
        tables |= {"best_served": self.best_served(n), "worst_served": self.worst_served(n)}
        audit = {"intents_matter": self.intents_matter, "verdict": self.verdict}
        by_attribute = {name: records(table) for name, table in self.by_attribute.items()}
        return (
            {name: records(table) for name, table in tables.items()} | {"by_attribute": by_attribute} | audit
        )

    def _judged(self, segment: str | None, attribute: str | None) -> pd.DataFrame:
        kept = self.users["ndcg"].notna()
        if segment is not None:
            groups = (
                self.users.select_dtypes("category") if attribute is None else self.attributes[[attribute]]
            )
            kept &= groups.isin([segment]).any(axis=1)
        return self.users[kept]


def segments(run: TrainedRun, among: attributes.Among | None = None) -> Segments:
    """Group the users, or those `among` keeps, by history length, by leading intent and by each attribute."""
    kept = attributes.users_among(run.data, among)
    data, held_out = run.data, HeldOut(run.measured.data)
    lengths, ndcg, counts = (
        history_lengths(data),
        np.full(len(data.users), np.nan),
        np.zeros(len(data.users), int),
    )
    ndcg[held_out.users] = held_out.ndcg(run.judged_lists(held_out))
    counts[held_out.users] = held_out.counts
    activity = activity_groups(data)
    users = pd.DataFrame(
        {"user": data.users.ids, "history": lengths, "held_out": counts, "ndcg": ndcg, "activity": activity}
    )
    off_median = abs(lengths - users.groupby("activity")["history"].transform("median").to_numpy())
    by_activity = _summary(data, activity, kept, ndcg, -off_median)
    groups = {name: attributes.groups(data, name) for name in data.attributes}
    usual = -abs(lengths - np.median(lengths[kept]))
    by_attribute = {name: _summary(data, each, kept, ndcg, usual) for name, each in groups.items()}

    beta, by_intent = pd.DataFrame(index=data.users.ids), pd.DataFrame(columns=_COLUMNS)
    if intents := run.model.intents:
        weights, names = intents.beta(Histories.stored(data)).astype(float), intents.names
        beta = pd.DataFrame(weights, data.users.ids, names)
        users["intent"] = leading = leading_intent(beta)
        by_intent = _summary(data, leading, kept, ndcg, standing_out(beta).max(1))
    finding = last_audit(run).findings["intents"]
    if run.fidelity:
        finding = not_applicable(finding["question"], run.fidelity.intents_sentence)
    return Segments(
        users=users[kept].reset_index(drop=True),
        by_activity=by_activity,
        by_intent=by_intent,
        beta=beta[kept],
        verdict=finding["verdict"],
        intents_matter=bool(finding["holds"]),
        by_attribute=by_attribute,
        attributes=pd.DataFrame(groups, users.index)[kept].reset_index(drop=True),
    )


def standing_out(beta: pd.DataFrame) -> np.ndarray:
    """[users, intents] β · log(β / mean β): positive where a user weighs an intent more than the average."""
    weights = beta.to_numpy()
    return rel_entr(weights, weights.mean(0))


def leading_intent(beta: pd.DataFrame) -> pd.Categorical:
    """The intent that stands out most for each user. Every page counts by this.

    The largest β would not do: one habit is often the largest for everybody.
    """
    weights, names = beta.to_numpy(), list(beta.columns)
    clear = np.where(weights >= _LEAD * weights.mean(0), standing_out(beta), 0)
    codes = np.where(clear.max(1) > 0, clear.argmax(1), len(names) if len(names) > 1 else 0)
    return pd.Categorical.from_codes(codes, [*names, NO_LEADING_INTENT])


def _summary(
    data: Dataset, groups: pd.Categorical, kept: np.ndarray, ndcg: np.ndarray, typicality: np.ndarray
) -> pd.DataFrame:
    rows = []
    for code, name in enumerate(groups.categories):
        if not len(members := np.flatnonzero(kept & (groups.codes == code))):
            continue
        judged = ndcg[members][~np.isnan(ndcg[members])]
        accuracy = [judged.mean() if len(judged) else np.nan, np.nan, np.nan]
        if len(judged) >= FEWEST_USERS:
            accuracy = list(interval(judged).values())
        example = data.users.ids[members[typicality[members].argmax()]]
        rows.append(
            (name, len(members), len(members) / kept.sum(), *accuracy, _typical(data, members), example)
        )
    return pd.DataFrame(rows, columns=_COLUMNS)


def _typical(data: Dataset, members: np.ndarray) -> list[str]:
    """The names of the items with the largest p · log(p / q).

    p is an item's share of the members' training rows, and q its share of everyone's.
    """
    counts = np.bincount(data.train[members].indices, minlength=len(data.items))
    liked = np.flatnonzero(counts)
    inside = counts[liked] / counts.sum()
    weight = inside * np.log(inside / (data.popularity[liked] / data.train.nnz))
    best = np.argsort(-weight, kind="stable")[:TYPICAL_ITEMS]
    return list(data.items.labels[liked[best[weight[best] > 1e-12]]])
