"""From what was learned to the terms that score."""

from functools import cached_property

from kgexplain.models.grounded.intents import GroundedIntents
from kgexplain.models.grounded.paths import PathWeights, Slots
from kgexplain.models.grounded.recency import Reading
from kgexplain.models.grounded.state import Learned, Mixture
from kgexplain.models.grounded.tastes import Membership
from kgexplain.models.grounded.terms import (
    AgainTerm,
    DislikeTerm,
    FollowedTerm,
    PathTerm,
    PopularTerm,
    TasteTerm,
    TogetherTerm,
)
from kgexplain.models.terms import Term


class Assembly:
    def __init__(self, slots: Slots, learned: Learned, shows_intents: bool = True) -> None:
        self.slots, self.learned, self.shows_intents = slots, learned, shows_intents
        self.paths = PathWeights(slots, learned.facts.paths, learned.grounding.group)
        self.tastes = Membership(slots, learned.facts.tastes)

    @cached_property
    def intents(self) -> GroundedIntents:
        return self._intents(self.learned.mixture)

    @cached_property
    def terms(self) -> dict[str, Term]:
        return self._terms(self.learned.mixture, self.intents)

    def terms_under(self, mixture: Mixture) -> dict[str, Term]:
        """Those that have any weight in another mixture."""
        return self._terms(mixture, self._intents(mixture))

    def _intents(self, mixture: Mixture) -> GroundedIntents:
        curve = mixture.likes + self.learned.followed_by_facts * mixture.followed
        reading = Reading(curve, mixture.length_power)
        return GroundedIntents(self.learned.grounding, self.paths, self.tastes, reading, self.shows_intents)

    def _terms(self, mixture: Mixture, intents: GroundedIntents) -> dict[str, Term]:
        learned, likes, terms = self.learned, intents.reading, dict[str, Term]()
        if likes.curve.any():
            terms["graph"] = PathTerm(self.paths, likes, intents)
        if mixture.likes.any():
            terms["together"] = TogetherTerm(learned.together, Reading(mixture.likes, likes.power))
        if likes.curve.any() and self.tastes.count:
            terms["tastes"] = TasteTerm(likes, intents)
        standing = likes.curve.sum() * learned.facts.popularity + mixture.lately * learned.standings.lately
        if standing.any():
            terms["popularity"] = PopularTerm(standing, learned.facts.paths.new, likes, intents)
        if mixture.followed.any():
            terms["followed"] = FollowedTerm(
                learned.followed, Reading(mixture.followed, likes.power), intents
            )
        if mixture.again.any():
            terms["again"] = AgainTerm(mixture.again, learned.standings, likes, intents)
        if mixture.dislike:
            terms["dislikes"] = DislikeTerm(learned.disliked, mixture.dislike, likes)
        return terms
