"""Reasons in words, which claim no more than the parts show."""

import re
from functools import cached_property

import numpy as np

from kgexplain.data.graph import Graph
from kgexplain.explain.reasons import LEVEL, Reason
from kgexplain.explain.result import KINDS, LINKS
from kgexplain.models.base import Model
from kgexplain.models.stand_in.fidelity import Fidelity

_MINOR = 0.05  # a kind with less of what raised the score gets no share of its own
_SECOND = 0.4  # of the first reason, for the second to join the sentence
_SPECIFIC = 0.15  # the same for a shared fact, which says more than its size
_LISTED = 50  # below this rank, nobody asks why an item was recommended
_READS_AS_A_VERB = re.compile(
    r"(\w+ed|\w+en|made|built|set|sold|shot|born|part) (by|in|of|for|at|from|with|on|to)|starring|featuring",
    re.I,
)
_WITH_SOURCES = {"followed": "often comes after", "dislike": "close to the disliked"}
_PLAIN = {
    "popularity": "it is popular",
    "new": "it is new",
    "lately": "it is popular lately",
    "favoured": "the model favours it for everybody",
}
_NO_REASON = {"unexplained": "for reasons that the stand-in does not account for"} | dict.fromkeys(
    ("item", "other", "entity", "bias"), "from learned vectors, which no path explains"
)


class Wording:
    """For one model. Items of the same name are told apart by their ids."""

    def __init__(self, model: Model) -> None:
        self.model, self.items, data = model, model.data.items.labels, model.data
        self.verb = "chose" if data.quantity is None else "bought"
        if data.rating is not None or len(data.kinds) > 1:
            self.verb = "liked" if data.rating is not None else "showed interest in"

    def label(self, reason: Reason) -> str:
        """Such as "directed by: Akira Kurosawa and 3 more facts"."""
        if reason.fact is not None:
            return _and_more([fact_label(self.model.graph, reason.fact)], reason.members, "fact")
        if reason.intent is not None:
            return _and_more([f"taste for “{self._intents[reason.intent]}”"], reason.members, "taste")
        if reason.sources:
            lead = _WITH_SOURCES.get(reason.kind, f"{LINKS[reason.kind]} with")
            return f"{lead} {_and_more([self.items[source] for source in reason.sources], reason.members)}"
        return KINDS[reason.kind]

    def sentence(self, reasons: list[Reason], rank: int, fidelity: Fidelity | None = None) -> str:
        """Such as "Because you liked Vertigo and Psycho, also directed by Alfred Hitchcock."."""
        said = self._because([reason for reason in reasons if reason.kind != LEVEL], rank)
        return said if fidelity is None else f"{fidelity.label} {said[0].lower()}{said[1:]}"

    def _because(self, reasons: list[Reason], rank: int) -> str:
        if not (raising := [reason for reason in reasons[:3] if reason.value > 0]):
            return "Nothing raises its score."
        first, *others = raising
        least = _MINOR if first.kind in _PLAIN else _SECOND  # after "it is popular", any reason is news
        facts = [r for r in others if r.fact is not None and r.value >= min(least, _SPECIFIC) * first.value]
        second = next(iter(facts + [r for r in others[:1] if r.value >= least * first.value]), None)
        also = None if second is None or second.kind in _NO_REASON else self._clause(second)
        if first.kind in _NO_REASON:
            return f"Mostly {_NO_REASON[first.kind]}{f'; also because {also}' if also else ''}."
        opening = "Because" if rank <= _LISTED else "It ranks low, and gets this far because"
        said = f"{opening} {self._clause(first)}{f'; and because {also}' if also else ''}"
        return said.removesuffix(".") + "."  # as in "Warner Bros."

    def _clause(self, reason: Reason) -> str:
        sources = " and ".join(self.items[source] for source in reason.sources)
        if reason.fact is not None and sources:
            return f"you {self.verb} {sources}, {self._link(reason, reason.fact)}"
        if reason.intent is not None:
            return f"it suits your taste for “{self._intents[reason.intent]}”"
        if reason.kind == "again":
            return f"you {self.verb} it{f' {reason.members:,} times' * (reason.members > 1)} before"
        if reason.kind in ("together", "dislike") and sources and "exact" not in self.model.abilities:
            verb = self.verb if reason.kind == "together" else "disliked"
            return f"the model links it to {sources}, which you {verb}"
        if reason.kind == "together" and sources:
            return f"people who {self.verb} {sources}, as you did, also {self.verb} this"
        if reason.kind == "followed" and sources:
            return f"it often comes after {sources}, which you {self.verb}"
        return _PLAIN.get(reason.kind) or f"of “{self.label(reason)}”"

    def _link(self, reason: Reason, edge: int) -> str:
        graph = self.model.graph
        inverse, relation = divmod(graph.relation[edge], graph.n_relations)
        name, node = self.model.data.relations.names[relation], graph.target[edge]
        if reason.sources == (node,):
            return f"linked to it by “{name}”"
        verb = _READS_AS_A_VERB.fullmatch(name)
        if inverse or not reason.shared or (not verb and name.count(" ") > 1):
            return f"linked to it through {node_label(graph, node)} ({name})"
        if verb or name.endswith(" by"):
            return f"also {name if verb else f'with {name}'} {node_label(graph, node)}"
        return f"with the same {name}: {node_label(graph, node)}"

    @cached_property
    def _intents(self) -> list[str]:
        return [name.partition(" · ")[2] or name for name in self.model.require_intents().names]


def shares(reasons: list[Reason]) -> str:
    """How what raised a score divides among the kinds, and what lowered it."""
    reasons = [reason for reason in reasons if reason.kind != LEVEL]
    if not (raised := sum(reason.value for reason in reasons if reason.value > 0)):
        return ""
    up, down = (
        ", ".join(
            f"{KINDS[reason.kind][0].lower()}{KINDS[reason.kind][1:]} {abs(reason.value) / raised:.0%}"
            for reason in reasons[::sign]
            if sign * reason.value >= _MINOR * raised
        )
        for sign in (1, -1)
    )
    return f"What raises its score: {up}." + f" What lowers it, on that scale: {down}." * bool(down)


def user_label(user: str | None) -> str:
    """An id that reads as a name stays as it is."""
    return "this visitor" if user is None else user if " " in user else f"user {user}"


def fact_label(graph: Graph, edge: int) -> str:
    inverse, relation = divmod(int(graph.relation[edge]), graph.n_relations)
    name = graph.data.relations.names[relation] + " (inverse)" * inverse
    return f"{name}: {node_label(graph, graph.target[edge])}"


def fact_labels(graph: Graph, edges: np.ndarray) -> list[str]:
    return [fact_label(graph, edge) for edge in edges]


def node_label(graph: Graph, node: int) -> str:
    return (graph.data.items.labels if node < graph.n_items else graph.node_names)[node]


def _and_more(names: list[str], members: int, noun: str = "") -> str:
    if (more := members - len(names)) <= 0:
        return " and ".join(names)
    return f"{', '.join(names)} and {more:,} more{f' {noun}' + 's' * (more > 1) if noun else ''}"
