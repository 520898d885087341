"""How runs differ in kind: what each leans on, by which relations, and for whom."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from kgexplain.analysis.drivers import drivers, with_reasons
from kgexplain.evaluation.groups import records
from kgexplain.explain.result import KINDS
from kgexplain.models.stand_in.fidelity import Fidelity
from kgexplain.runs.record import TrainedRun

_NOTABLE = 0.05  # a smaller gap between two shares may come from the sample
_NOTABLE_RELATION = 0.01


@dataclass(frozen=True, eq=False)
class Leanings:
    """Shares of today's top-10 scores, as in `Drivers`. A run that has a stand-in is seen through it."""

    by_kind: pd.DataFrame  # run, kind, name, share
    by_relation: pd.DataFrame  # run, relation, name, share
    by_activity: pd.DataFrame  # run, group (of users, by history length), kind, name, share
    fidelity: dict[str, Fidelity | None]  # by run; None where the parts are the model's own

    @property
    def sentences(self) -> list[str]:
        """Whose the shares are, poor stand-ins first, and how each further run differs from the first."""
        first, *others = self.fidelity
        through = [(not one.poor, f"{run}: {one.sentence}") for run, one in self.fidelity.items() if one]
        differences = [text for other in others for text in self._differences(first, other)]
        return [text for _, text in sorted(through)] + differences

    def to_dict(self) -> dict[str, Any]:
        tables = {name: records(getattr(self, name)) for name in ("by_kind", "by_relation", "by_activity")}
        fidelity = {run: one and one.to_dict() for run, one in self.fidelity.items()}
        return tables | {"fidelity": fidelity, "sentences": self.sentences}

    def _differences(self, *pair: str) -> Iterator[str]:
        kinds = _side_by_side(self.by_kind, ["name"], pair).drop(KINDS["unexplained"], errors="ignore")
        named = dict.fromkeys([KINDS["popularity"], *kinds.index[kinds["gap"] >= _NOTABLE][:2]])
        for name in filter(kinds.index.__contains__, named):
            yield _lean(f"“{name}”", kinds.loc[name], pair, _NOTABLE) + "."
        relations = _side_by_side(self.by_relation, ["name"], pair)
        for name, shares in relations[relations["gap"] >= _NOTABLE_RELATION][:2].iterrows():
            yield _lean(f"the relation “{name}”", shares, pair, _NOTABLE_RELATION) + "."
        groups = _side_by_side(
            self.by_activity[self.by_activity["kind"] != "unexplained"], ["group", "name"], pair
        )
        for (group, name), shares in groups[groups["gap"] >= _NOTABLE][:1].iterrows():
            yield f"They differ most for users with {group}: {_lean(f'“{name}”', shares, pair, _NOTABLE)}."


def leanings(runs: Iterable[TrainedRun]) -> Leanings:
    """A stand-in that is not at hand is fitted."""
    seen = {run.name: with_reasons(run.today) for run in runs}
    found = {name: drivers(run) for name, run in seen.items()}
    tables = (
        pd.concat({name: getattr(one, table) for name, one in found.items()}, names=["run"])
        .reset_index("run")
        .reset_index(drop=True)
        .drop(columns="mean", errors="ignore")
        for table in ("kinds", "relations", "by_activity")
    )
    return Leanings(*tables, fidelity={name: run.fidelity for name, run in seen.items()})  # type: ignore[misc]


def _side_by_side(table: pd.DataFrame, rows: list[str], pair: tuple[str, ...]) -> pd.DataFrame:
    """The two runs' shares as `first` and `second`, by their `gap`, the largest first."""
    sides = (table[table["run"] == run].groupby(rows)["share"].sum() for run in pair)
    shares = pd.concat(dict(zip(("first", "second"), sides, strict=True)), axis=1).fillna(0)
    gap = (shares["first"] - shares["second"]).abs()
    return shares.assign(gap=gap).sort_values("gap", ascending=False, kind="stable")


def _lean(on: str, shares: pd.Series, pair: tuple[str, ...], notable: float) -> str:
    (most, more), (least, less) = sorted(zip(shares[["first", "second"]], pair, strict=True), reverse=True)
    if shares["gap"] < notable:
        return f"{more} and {less} lean about as much on {on} ({most:.0%} and {least:.0%} of a top-10 score)"
    return f"{more} leans more on {on} than {less} ({most:.0%} of a top-10 score, against {least:.0%})"
