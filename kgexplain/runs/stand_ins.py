"""A run's stand-ins, one for each view, in files beside its weights."""

from contextlib import suppress

from safetensors import SafetensorError
from safetensors.torch import load, save

from kgexplain import workspace
from kgexplain.errors import KgexplainError
from kgexplain.models.base import restore_buffers
from kgexplain.models.grounded.state import Held
from kgexplain.models.stand_in.state import Fitted
from kgexplain.runs.store import RunInfo


def read_stand_in(info: RunInfo, view: str) -> Fitted | None:
    """None if it is missing or damaged."""
    held = Held(Fitted)
    try:
        restore_buffers(held, load(info.stand_in_file(view).read_bytes()))
    except (KeyError, OSError, RuntimeError, SafetensorError):
        return None
    return held.get()


def keep_stand_in(info: RunInfo, view: str, fitted: Fitted) -> None:
    """Where the run is not saved, or nothing may be written, the stand-in is fitted again next time."""
    held = Held(Fitted)
    held.set(fitted)
    if info.digest and info.weights.is_file():
        with suppress(KgexplainError), workspace.whole_file(info.stand_in_file(view)) as draft:
            draft.write_bytes(save(held.state_dict()))
