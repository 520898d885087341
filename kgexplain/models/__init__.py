"""The recommenders. One from outside the package joins them by `register`."""

import os
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from kgexplain.errors import KgexplainError
from kgexplain.models.base import Config, Model
from kgexplain.models.baselines import EASE, MostBought, Popular
from kgexplain.models.grounded.model import GroundedKGIN
from kgexplain.models.imported import ImportedLists, ImportedVectors
from kgexplain.models.kgin.model import KGIN
from kgexplain.models.mkr.model import MKR

MODELS: dict[str, type[Model]] = {
    model.name: model for model in (GroundedKGIN, KGIN, MKR, EASE, Popular, MostBought)
}
_IMPORTED: dict[str, type[Model]] = {model.name: model for model in (ImportedLists, ImportedVectors)}


def register(model: type[Model]) -> type[Model]:
    """A class decorator that makes a model known by its name, once it is seen to be complete."""
    if model.terms is Model.terms or not all(hasattr(model, field) for field in ("name", "summary")):
        raise KgexplainError(f"{model.__name__} needs a name, a summary and a method terms().")
    MODELS[model.name.lower()] = model
    return model


def stored_type(name: str) -> type[Model]:
    """The model of a run, which may also be one that is imported and never trained."""
    return _IMPORTED.get(name) or model_type(name)


def model_type(name: str) -> type[Model]:
    if name in _IMPORTED:
        raise KgexplainError(f"{name} cannot be trained: it stands for another system's output.")
    if name.lower() not in MODELS:
        raise KgexplainError(f"There is no model {name!r}. Choose from {', '.join(MODELS)}.")
    return MODELS[name.lower()]


def configure(model: str, settings: dict[str, Any]) -> Config:
    """The model's config with these settings, which may be text as on a command line."""
    config_type = model_type(model).config_type
    try:
        return config_type(**settings)
    except ValidationError as error:
        problem = error.errors()[0]
        key = problem["loc"][0]
        if problem["type"] == "extra_forbidden":
            known = ", ".join(config_type.model_fields)
            raise KgexplainError(f"{model} has no setting {key!r}. It has: {known}.") from None
        raise KgexplainError(f"{key}={problem['input']!r} is not allowed. {problem['msg']}.") from None


# Jobs and the dashboard are other processes, so they find outside models by the names of their modules.
for _module in os.environ.get("KGEXPLAIN_MODELS", "").replace(",", " ").split():
    import_module(_module)
