"""Business rules over a trained run. They need no retraining."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from kgexplain import workspace
from kgexplain.data.dataset import Dataset
from kgexplain.data.vocab import Vocab
from kgexplain.errors import KgexplainError, NotFoundError
from kgexplain.runs.store import RunInfo


@dataclass(frozen=True, init=False)
class Rules:
    """What may be recommended, and which facts may count.

    Args:
        only: Item ids; no other is recommended. Ids that the dataset lacks are passed over.
        exclude: Item ids that are never recommended.
        where: `{relation: value or values}`, or texts such as "genre=Horror", by id or name. An item needs
            one of the values of every relation.
        new_items: Only items that nobody has had yet.
        mute: Entities or relations, by id or name. Scores are computed without their facts.
    """

    only: tuple[str, ...] | None
    exclude: tuple[str, ...]
    where: tuple[str, ...]
    new_items: bool
    mute: tuple[str, ...]

    def __init__(
        self, only: Any = None, exclude: Any = (), where: Any = (), new_items: bool = False, mute: Any = ()
    ) -> None:
        if isinstance(where, Mapping):
            where = [f"{relation}={value}" for relation, values in where.items() for value in _texts(values)]
        given = (
            None if only is None else _texts(only),
            _texts(exclude),
            _texts(where),
            bool(new_items),
            _texts(mute),
        )
        vars(self).update(zip(self.__annotations__, given, strict=True))

    def __bool__(self) -> bool:
        return self.only is not None or any((self.exclude, self.where, self.new_items, self.mute))

    def __str__(self) -> str:
        lists = {"only": self.only, "without": self.exclude or None}.items()
        said = [f"{w} {len(ids):,} listed item{'s' * (len(ids) != 1)}" for w, ids in lists if ids is not None]
        said += [f"only where {' or '.join(group)}" for group in self._conditions().values()]
        said += ["only new items"] * self.new_items + [f"{name} muted" for name in self.mute]
        return "; ".join(said) or "no rules"

    def barred(self, data: Dataset) -> dict[str, np.ndarray]:
        """For each rule, in words, a mask of the items that it keeps out."""
        masks = {}
        if self.only is not None:
            masks["only the listed items"] = ~_listed(data.items, self.only)
        if self.exclude:
            masks["not the listed items"] = _listed(data.items, self.exclude)
        for group in self._conditions().values():
            masks[f"only where {' or '.join(group)}"] = ~np.any([_having(data, text) for text in group], 0)
        if self.new_items:
            masks["only new items"] = ~new_items(data)
        return masks

    def unknown(self, data: Dataset) -> list[str]:
        """The listed ids that are no items of the dataset."""
        return [id_ for id_ in (*(self.only or ()), *self.exclude) if id_ not in data.items]

    def muted(self, data: Dataset) -> np.ndarray:
        """A mask of the triples that may not count."""
        mask = np.zeros(len(data.triples), bool)
        for name in self.mute:
            relations, entities = _named(data.relations, name), _named(data.entities, name)
            if not len(relations) + len(entities):
                raise NotFoundError(f"There is no relation or entity {name!r} to mute.")
            mask |= np.isin(data.triples[:, 1], relations) | np.isin(data.triples[:, ::2], entities).any(1)
        return mask

    def _conditions(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for text in self.where:
            groups.setdefault(text.partition("=")[0].strip().casefold(), []).append(text)
        return groups


def new_items(data: Dataset) -> np.ndarray:
    """A mask of the items without a training event."""
    return np.bincount(data.item[data.history], minlength=len(data.items)) == 0


def saved_rules(info: RunInfo) -> dict[str, Rules]:
    """The named sets that are kept with a run."""
    with suppress(OSError, TypeError, ValueError, AttributeError):
        return {name: Rules(**fields) for name, fields in json.loads(_file(info).read_bytes()).items()}
    return {}


def save_rules(info: RunInfo, name: str, rules: Rules) -> None:
    """Keep a set under a name. An empty set removes that name."""
    if not (info.digest and info.folder.is_dir()):
        raise KgexplainError(f"The run {info.name!r} is not saved, so it cannot keep rules.")
    workspace.check_name(name, "set of rules")
    workspace.check_writable("checkpoints")
    with FileLock(info.folder.with_name(".lock")), workspace.whole_file(_file(info)) as draft:
        kept = saved_rules(info) | {name: rules}
        draft.write_text(json.dumps({name: asdict(rules) for name, rules in kept.items() if rules}))


def _file(info: RunInfo) -> Path:
    return info.folder / "rules.json"


def _texts(values: Any) -> tuple[str, ...]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(dict.fromkeys(map(str, values if several else [] if values is None else [values])))


def _listed(items: Vocab, ids: tuple[str, ...]) -> np.ndarray:
    known = [id_ for id_ in ids if id_ in items]
    if ids and not known:
        items.index(ids[0])  # says what ids look like
    return np.isin(np.arange(len(items)), items.indexes(known))


def _named(vocab: Vocab, text: str) -> np.ndarray:
    """The index of this id, else those of this name in any letter case."""
    if text in vocab:
        return vocab.indexes([text])
    found = vocab.indexes(vocab.search(text, len(vocab)))
    return found[[name.casefold() == text.casefold() for name in vocab.names[found]]]


def _having(data: Dataset, condition: str) -> np.ndarray:
    """A mask of the items that a fact of this relation joins to this value."""
    relation, equals, value = (part.strip() for part in condition.partition("="))
    if not equals:
        raise KgexplainError(f"A condition reads RELATION=VALUE, as in genre=Horror, not {condition!r}.")
    if not len(relations := _named(data.relations, relation)):
        known = ", ".join(data.relations.names[:12])
        raise NotFoundError(f"There is no relation {relation!r}. Relations here: {known or 'none'}.")
    ends = data.triples[np.isin(data.triples[:, 1], relations)][:, ::2]
    # An id such as the item 1995 must not hide the year of that name.
    values = np.flatnonzero(np.isin(data.entities.names, [value]))
    joined = ends[:, ::-1][np.isin(ends, np.union1d(values, _named(data.entities, value)))]
    if not len(joined):
        examples = ", ".join(dict.fromkeys(data.entities.names[ends[:5, 1]]))
        raise NotFoundError(f"No fact has {relation} {value!r}. Its values look like: {examples}.")
    return np.isin(np.arange(len(data.items)), data.links[np.isin(data.links[:, 1], joined), 0])
