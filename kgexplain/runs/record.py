"""A trained recommender with its record, saved and loaded again with identical scores."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self

import numpy as np

from kgexplain.data.dataset import TEST, Dataset
from kgexplain.data.store import load_dataset
from kgexplain.errors import NotFoundError, UnsupportedError
from kgexplain.evaluation.metrics import K
from kgexplain.evaluation.protocols import PROTOCOLS, HeldOut
from kgexplain.models import stored_type
from kgexplain.models.base import Model
from kgexplain.models.histories import Histories
from kgexplain.models.ranking import rank
from kgexplain.models.stand_in.accounted import Accounted
from kgexplain.models.stand_in.fidelity import Fidelity
from kgexplain.models.stand_in.fitting import fit_stand_in
from kgexplain.models.stand_in.model import StandIn
from kgexplain.runs import store as run_store
from kgexplain.runs.rules import Rules
from kgexplain.runs.stand_ins import keep_stand_in, read_stand_in
from kgexplain.runs.store import RunInfo
from kgexplain.runs.views import BACKTEST, TODAY, View, pack, read_view
from kgexplain.training.trainer import Fit, top_lists

EXACT, THROUGH, STAND_IN = "exact", "through its stand-in", "its stand-in"


@dataclass(frozen=True, eq=False, repr=False)
class TrainedRun:
    """One view of a run, under some rules. Its other views share what has been loaded."""

    info: RunInfo
    source: Dataset  # as it is stored
    views: dict[str, View] = field(default_factory=dict)
    view: str = TODAY
    rules: Rules = field(default_factory=Rules)
    lens: str = EXACT
    stand_ins: dict[str, StandIn] = field(default_factory=dict)  # by view

    def __repr__(self) -> str:
        said = [f"{self.info.model} on {self.info.dataset!r}", self.view]
        said += [self.lens] * (self.lens != EXACT) + [str(self.rules)] * bool(self.rules)
        return f"Run({self.name!r}, {', '.join(said)})"

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def metrics(self) -> dict[str, float]:
        """On held-out rows and without rules, whichever view this is."""
        return self.info.metrics

    @property
    def backtest(self) -> Self:
        """The view from training rows alone, in which held-out items are hits."""
        return self if self.is_backtest else replace(self, view=BACKTEST)

    @property
    def today(self) -> Self:
        """The view from every row."""
        return replace(self, view=TODAY) if self.is_backtest else self

    @property
    def is_backtest(self) -> bool:
        return self.view == BACKTEST

    @property
    def through_stand_in(self) -> Self:
        """The model's own lists and scores, with its stand-in's reasons and what those leave unexplained."""
        return self._seen(THROUGH)

    @property
    def stand_in(self) -> Self:
        """The stand-in's own lists and scores, for every user of the dataset."""
        return self._seen(STAND_IN)

    @property
    def exact(self) -> Self:
        """The model with its own split. An imported one has none, and stays seen through its stand-in."""
        return self._seen(EXACT)

    @property
    def fidelity(self) -> Fidelity | None:
        """Of the stand-in whose reasons this view gives; None where they are the model's own."""
        return None if self._is_exact else self.fit_stand_in()

    @property
    def has_stand_in(self) -> bool:
        """Whether this view's stand-in is at hand. If not, its first use fits it."""
        return self.view in self.stand_ins or self.info.stand_in_file(self.view).is_file()

    def fit_stand_in(self, progress: Callable[[float, str], Any] | None = None) -> Fidelity:
        """Fit this view's stand-in and keep it with the run, unless it is at hand."""
        if self.view not in self.stand_ins:
            real = self._view.model
            if (fitted := read_stand_in(self.info, self.view)) is None:
                fitted = fit_stand_in(real, self.source, progress or (lambda fraction, message: None))
                keep_stand_in(self.info, self.view, fitted)
            self.stand_ins[self.view] = StandIn(real, self.source, fitted)
        return self.stand_ins[self.view].fidelity

    @property
    def explainer(self) -> StandIn | None:
        """The stand-in whose reasons this view gives."""
        return self.stand_ins[self.view] if self.fidelity else None

    @property
    def measured(self) -> Self:
        """The model's backtest without rules: what `metrics` describe."""
        return self.backtest.without_rules.exact

    @property
    def without_rules(self) -> Self:
        return replace(self, rules=Rules()) if self.rules else self

    @property
    def caption(self) -> str:
        """Which view this is, in a sentence."""
        view = "Backtest: from training rows alone." if self.is_backtest else "Today's view: from every row."
        view += " The lists are the stand-in's own." * (self.lens == STAND_IN)
        return view + f" Rules: {self.rules}." * bool(self.rules)

    @property
    def view_key(self) -> tuple[object, ...]:
        """Equal for saved runs that give the same answers."""
        return self.name, self.info.digest, self.info.fingerprint, self.view, self.rules, self.lens

    @property
    def data(self) -> Dataset:
        """The data of this view. Today's has no held-out rows."""
        return self.model.data if self.rules.mute else self._view.data

    @cached_property
    def model(self) -> Model:
        model = self._view.model
        if stand_in := self.explainer:
            if self.rules.mute:
                raise UnsupportedError(
                    "A stand-in only describes a model, so no fact can be muted through it."
                )
            return stand_in if self.lens == STAND_IN else Accounted(model, stand_in)
        if not self.rules.mute:
            return model
        if "facts" not in model.abilities:
            raise UnsupportedError(f"No fact enters a {self.info.model} score, so none can be muted.")
        return model.without_facts(
            replace(model.data, triples=model.data.triples[~self.rules.muted(model.data)])
        )

    @cached_property
    def lists(self) -> np.ndarray:
        """[users, 20] everyone's top items; -1 pads a short list."""
        if self.rules or self.lens == STAND_IN:
            return rank(self.model.scores, self.histories(), K)[0]
        if self._view.lists is None:
            self._view.lists = top_lists(self._view.model)
        return self._view.lists

    def judged_lists(self, held_out: HeldOut) -> np.ndarray:
        """The backtest's top 20 for these users. Stored lists lack validation items, so those rank anew."""
        run = self.measured
        return run.lists[held_out.users] if held_out.split == TEST else held_out.lists(run.model.scores)

    @cached_property
    def barred(self) -> dict[str, np.ndarray]:
        """For each rule, in words, a mask of the items that it keeps out."""
        return self.rules.barred(self._view.data)

    def histories(self, users: np.ndarray | None = None) -> Histories:
        """The stored histories of these users, or of all, under the rules."""
        return self.ruled(self.model.histories(users))

    def ruled(self, histories: Histories) -> Histories:
        return replace(histories, barred=np.any([*self.barred.values()], 0)) if self.barred else histories

    def _seen(self, lens: str) -> Self:
        return self if lens == self.lens else replace(self, lens=lens)

    @property
    def _is_exact(self) -> bool:
        return self.lens == EXACT and self._view.model.explains_itself

    @property
    def _view(self) -> View:
        if self.view not in self.views:
            self.views[self.view] = read_view(self.info, self.source, self.view)
        return self.views[self.view]

    def can(self, ability: str) -> bool:
        """Whether the model declares one of `models.base.ABILITIES`, such as "intents" or "what_if"."""
        return ability in self.model.abilities

    @classmethod
    def of_fit(cls, fit: Fit, name: str, checks: dict[str, Any]) -> Self:
        data = fit.model.data
        info = RunInfo(
            name=name,
            model=fit.model.name,
            config=fit.model.config.model_dump(),
            seed=fit.seed,
            dataset=data.name,
            fingerprint=data.fingerprint,
            metrics=fit.metrics,
            measured_on="test" if data.test.nnz else "valid",
            history=[point._asdict() for point in fit.history],
            seconds=fit.seconds,
            epochs=fit.epochs,
            checks=checks,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            verified=fit.model.explains_itself,
        )
        views = {BACKTEST: View.of(fit.model, fit.lists)}
        if fit.today is None:
            return cls(info, fit.source, views, BACKTEST)
        return cls(info, fit.source, views | {TODAY: View.of(fit.today)})

    @classmethod
    def load(cls, name: str, data: Dataset | None = None, view: str = TODAY, lazily: bool = False) -> Self:
        """Open a saved run against the exact data it was trained on. Pass `data` to share a loaded copy.

        `lazily`, its weights are read, and may prove unreadable, only when they are needed.
        """
        info = run_store.run_info(name)
        stored_type(info.model)
        if data is None or data.fingerprint != info.fingerprint:
            try:
                data = load_dataset(info.dataset, info.fingerprint)
            except NotFoundError as error:
                raise run_store.unreadable(name, f"its dataset {info.dataset!r} is gone") from error
        run = cls(info, data, view=view)
        _ = lazily or run._view.model
        return run

    def save(self, overwrite: bool = False) -> Self:
        """Store the run under its name, and return it as stored."""
        weights = pack(*(View.of(run._view.model, run.lists) for run in (self.measured, self.measured.today)))
        info = run_store.write_run(replace(self.info, format=run_store.FORMAT), weights, overwrite)
        for view, stand_in in self.stand_ins.items():
            keep_stand_in(info, view, stand_in.fitted)
        return replace(self, info=info)

    def evaluate(self) -> dict[str, float]:
        """Measure the run again on its held-out rows, without rules.

        A dataset with no held-out rows lent some during training; the figures from then are returned.
        """
        model = self.backtest._view.model
        if not (model.data.test.nnz or model.data.valid.nnz):
            return self.metrics
        protocol = PROTOCOLS[model.config.protocol](model.data, self.info.seed)
        return protocol.measured(model, top_lists(model)) | model.extra_metrics()
