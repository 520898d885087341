"""A run, and the questions that it answers."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

from kgexplain import audit as auditing
from kgexplain.analysis import changes as changing
from kgexplain.analysis.attributes import users_among
from kgexplain.analysis.audience import Audience, audience
from kgexplain.analysis.entity_share import EntityShare, entity_share
from kgexplain.analysis.export import recommendations_with_reasons
from kgexplain.analysis.influence import Influence, influence
from kgexplain.analysis.rule_effect import rule_effect
from kgexplain.analysis.segments import Segments, segments
from kgexplain.api.checking import checked
from kgexplain.errors import KgexplainError, NotFoundError
from kgexplain.explain import recommending
from kgexplain.explain.contrast import Contrast, why_not
from kgexplain.explain.counterfactual import counterfactual
from kgexplain.explain.explaining import explain, facts_of
from kgexplain.explain.intents import Intents, beta_of, intents_of
from kgexplain.explain.result import Explanation
from kgexplain.explain.scenario import as_list, history_of
from kgexplain.jobs.executor import Executor
from kgexplain.runs.bundle import export_run
from kgexplain.runs.record import TrainedRun
from kgexplain.runs.rules import Rules, save_rules, saved_rules

Length = Annotated[int, Field(ge=1)]
Ids = Any  # one id, or several
Progress = Callable[[float, str], Any]


class _Displayed(Explanation):
    def _repr_html_(self) -> str:
        from kgexplain.viz.report import notebook_html  # only a notebook needs the drawing libraries

        return notebook_html(self)


class Run(TrainedRun):
    """A trained recommender. Its methods take and return the user's own ids.

    It answers about today, from every row; `backtest` is the same run from training rows alone, with hits.
    `through_stand_in` and `stand_in` are runs too, whose reasons are a stand-in's, with its `fidelity`.
    The methods about one user also take a what-if, which is an exact new forward pass without retraining:

    - `without`: history items to remove. Unless repeats are on, they are not recommended back.
    - `adding`: items to add. With the user None, they are the whole history of a new visitor.
    - `beta`: a weight for each intent, in place of the user's own. They are scaled to sum to 1.
    """

    @checked
    def with_rules(self, rules: Rules | str | None = None, **fields: Any) -> "Run":
        """The same run under `Rules`, under a set kept by `save_rules`, or under the keywords of `Rules`."""
        if isinstance(rules, str):
            if rules not in (kept := self.saved_rules()):
                raise NotFoundError(
                    f"The run keeps no rules {rules!r}. It keeps: {', '.join(kept) or 'none'}."
                )
            rules = kept[rules]
        if (unknown := fields.keys() - Rules.__annotations__) or (fields and rules is not None):
            raise KgexplainError(
                f"Give rules, or keywords from {', '.join(Rules.__annotations__)}; not {unknown or 'both'}."
            )
        ruled = replace(self, rules=rules or Rules(**fields))
        _ = ruled.barred, ruled.model  # a rule that names nothing fails here
        return ruled

    @checked
    def save_rules(self, name: str) -> None:
        """Keep this run's rules with it, under a name. Without any, that name is removed."""
        save_rules(self.info, name, self.rules)

    @checked
    def saved_rules(self) -> dict[str, Rules]:
        return saved_rules(self.info)

    @checked
    def rule_effect(self) -> pd.DataFrame:
        """measure, without_rules, with_rules.

        The measures are the backtest's ndcg@20 and recall@20 and, of this view's top 10s, the share of items
        in any (coverage), of users who still get ten (full_lists), and of places that stay (kept).
        The last row counts the users measured: a fixed sample of 600 to 2,000, where there are more.
        """
        return rule_effect(self)

    @checked
    def history(self, user: object) -> pd.DataFrame:
        """What the model reads for this user, latest first: item, name, liked, rating, count and last (time).

        Without times, the most popular come first.
        """
        return recommending.history(self, user)

    @checked
    def facts(self, item: object) -> pd.DataFrame:
        """The item's facts: relation, entity, name, and forward (whether the item is the head)."""
        return facts_of(self, item)

    @checked
    def recommend(
        self, user: object, k: Length = 10, *, without: Ids = (), adding: Ids = (), beta: Any = None
    ) -> pd.DataFrame:
        """The top k: user, item, rank, score, name and note; in the backtest also hit (a test row).

        The note says "buy again", "new item" or, for a user without a liked item, "popular lately".
        """
        return recommending.ranked_table(self, history_of(self, user, without, adding, beta), k)

    @checked
    def recommend_all(self, k: Length = 10) -> pd.DataFrame:
        """`recommend` for every user."""
        return recommending.ranked_table(self, self.histories(), k)

    @checked
    def explain(
        self,
        user: object,
        item: object,
        paths: Annotated[int, Field(ge=0)] = 10,
        *,
        without: Ids = (),
        adding: Ids = (),
        beta: Any = None,
    ) -> Explanation:
        """Split the score of any item, and list up to `paths` paths that raised it."""
        return _Displayed(**vars(explain(self, history_of(self, user, without, adding, beta), item, paths)))

    @checked
    def what_if(
        self, user: object, k: Length = 10, *, without: Ids = (), adding: Ids = (), beta: Any = None
    ) -> pd.DataFrame:
        """The top k before and after the edits: item, name, rank, score, was (the rank before) and move.

        The new top k come first, then the items that left it. An item that cannot be listed has no rank.
        """
        return recommending.what_if(
            self, history_of(self, user), history_of(self, user, without, adding, beta), k
        )

    @checked
    def counterfactual(
        self,
        user: object,
        item: object,
        k: Length = 10,
        *,
        without: Ids = (),
        adding: Ids = (),
        beta: Any = None,
    ) -> list[str] | None:
        """History items whose removal drops `item` from the top k. None is spare; a smaller set may exist.

        None if no set of up to 20 is found, the item is not in the top k, or the model reads no history.
        """
        return counterfactual(self, history_of(self, user, without, adding, beta), item, k)

    @checked
    def why_not(
        self,
        user: object,
        item: object,
        rival: object = None,
        k: Length = 10,
        *,
        without: Ids = (),
        adding: Ids = (),
        beta: Any = None,
    ) -> Contrast:
        """The gap from `item` to `rival` or, by default, to the cut-off: the item that it would have to beat.

        For an item inside the top k, that is the first one left out.
        """
        return why_not(self, history_of(self, user, without, adding, beta), item, rival, k)

    @checked
    def beta(self, user: object, *, without: Ids = (), adding: Ids = (), beta: Any = None) -> pd.Series:
        """β(u, p), by intent name."""
        return beta_of(self, history_of(self, user, without, adding, beta))

    @checked
    def intents(self) -> Intents:
        """Each intent's relation attention α(r, p), and each user's intent weights β(u, p)."""
        return intents_of(self)

    @checked
    def predicted_tails(self, item: object, k: Length = 3) -> pd.DataFrame:
        """The graph task's k best tails for each relation: relation, entity, name, score, stored."""
        data = self.data
        rows = [
            (
                data.relations.names[relation],
                data.entities.ids[tail],
                data.entities.names[tail],
                belief,
                stored,
            )
            for relation, tail, belief, stored in self.model.likely_tails(data.items.index(item), k)
        ]
        return pd.DataFrame(rows, columns=["relation", "entity", "name", "score", "stored"])

    @checked
    def audit(self, executor: Executor | None = None, progress: Progress | None = None) -> auditing.Audit:
        """Run every check, retraining up to 13 times, and store the result beside a saved run."""
        return auditing.audit(self, executor, progress)

    @checked
    def last_audit(self) -> auditing.Audit:
        """The stored full audit if there is one, else the cheap checks from the end of training."""
        return auditing.last_audit(self)

    @checked
    def audience(self, item: object, k: Length = 10) -> Audience:
        """Who gets this item in their top k, and through which facts, liked items and intents."""
        return audience(self, item, k)

    @checked
    def influence(self, entity: object, k: Length = 10) -> Influence:
        """What passes through an entity into the scores of recommended items with a fact about it."""
        return influence(self, entity, k)

    @checked
    def segments(self, among: Any = None) -> Segments:
        """The users in groups, with how well each is served. `among` is as for `users`."""
        return segments(self, among)

    @checked
    def users(self, among: Any = None) -> list[str]:
        """The ids of all users, or of those with these attributes: `{attribute: value or values}`."""
        return list(self.data.users.ids[users_among(self.data, among)])

    @checked
    def entity_share(self) -> EntityShare:
        """MKR's three-way split over the users' top 10s."""
        return entity_share(self)

    @checked
    def recommendations_with_reasons(
        self,
        k: Length = 10,
        users: Ids = None,
        progress: Progress | None = None,
        executor: Executor | None = None,
    ) -> pd.DataFrame:
        """The top k of these users, or of all, each with the three parts that raised it most.

        Columns: user, item, rank, score, name, reason_1, value_1, … value_3, and rest, which makes the
        values add up to the score. Then each reason's kind, leading source item and entity, and the sentence.
        """
        return recommendations_with_reasons(
            self, k, None if users is None else as_list(users), progress, executor
        )

    @checked
    def report_html(self, progress: Progress | None = None) -> str:
        """One offline page for a manager: accuracy, drivers, intents, weak spots, verdicts, examples."""
        from kgexplain.report.page import report_html  # it brings the drawing libraries

        return report_html(self, progress)

    @checked
    def export(self, path: Path, *, replace: bool = False) -> Path:
        """Write the saved run and its whole dataset to a `.kgrun` file.

        A file that kgexplain did not write is kept unless `replace` is set.
        """
        return export_run(self, path, replace=replace)


@checked
def load_run(name: str) -> Run:
    """Open a saved run, against the exact data that it was trained on."""
    return Run.load(name)


@checked
def changes(old: str | Run, new: str | Run, user: object = None, k: Length = 10) -> changing.Changes:
    """What moved between two runs, which may be on different versions of a dataset; with `user`, why."""
    return changing.changes(
        *(load_run(run) if isinstance(run, str) else run for run in (old, new)), user=user, k=k
    )
