"""The options that choose a run's view and rules, for every command that answers from one."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from kgexplain.cli.options import RunName
from kgexplain.cli.output import notice, progress_bar
from kgexplain.errors import KgexplainError

if TYPE_CHECKING:
    from kgexplain.api.run import Run

Opener = Callable[[], "Run"]
Backtest = Annotated[bool, Option("--backtest", help="The view from training rows alone, with hits.")]
Through = Annotated[
    bool, Option("--through-stand-in", help="The model's own lists and scores, with its stand-in's reasons.")
]


def open_run(
    run: RunName,
    backtest: Backtest = False,
    through: Through = False,
    stand_in: Annotated[bool, Option("--stand-in", help="The stand-in's own answer, for any user.")] = False,
    only: Annotated[str | None, Option(metavar="FILE", help="Only the items of this table.")] = None,
    exclude: Annotated[str | None, Option(metavar="FILE", help="None of the items of this table.")] = None,
    where: Annotated[
        list[str] | None, Option(metavar="RELATION=VALUE", help="Only items with this fact; may be repeated.")
    ] = None,
    new_items: Annotated[bool, Option("--new-items", help="Only items that nobody has had.")] = False,
    mute: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Score without this entity or relation; may be repeated."),
    ] = None,
    rules: Annotated[
        str | None, Option(metavar="NAME", help="A set of rules that is kept with the run.")
    ] = None,
    save_rules: Annotated[str | None, Option(metavar="NAME", help="Keep these rules with the run.")] = None,
) -> "Run":
    from kgexplain.api.run import Run
    from kgexplain.data.importing.plain import read_table
    from kgexplain.runs.rules import Rules

    kept, barred = (
        None if file is None else read_table(file, ["item"])["item"].dropna().tolist()
        for file in (only, exclude)
    )
    given = Rules(kept, barred, where, new_items, mute)
    if through and stand_in:
        raise KgexplainError("Give either --stand-in or --through-stand-in.")
    if given and rules is not None:
        raise KgexplainError("Give either --rules NAME or rules of your own.")
    loaded = Run.load(run, view="backtest" if backtest else "today")
    if through or stand_in:
        with progress_bar() as progress:
            loaded.fit_stand_in(progress)
        loaded = loaded.stand_in if stand_in else loaded.through_stand_in
    loaded = loaded.with_rules(given if rules is None else rules)
    if unknown := loaded.rules.unknown(loaded.data):
        notice(f"Passed over, as no items of the dataset: {len(unknown):,} ids, such as {unknown[0]!r}.")
    if save_rules is not None:
        loaded.save_rules(save_rules)
    notice(f"{loaded.caption} {loaded.fit_stand_in().sentence}" if stand_in else loaded.caption)
    return loaded


def on_view(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the parameters of `open_run`. Its first one becomes a function that opens the run."""
    first, *shared = inspect.signature(open_run).parameters.values()
    parameters = [first, *list(inspect.signature(command).parameters.values())[1:], *shared]

    @wraps(command)
    def call(**given: Any) -> None:
        view = {parameter.name: given.pop(parameter.name) for parameter in (first, *shared)}
        command(partial(open_run, **view), **given)

    vars(call)["__signature__"] = inspect.Signature(parameters)
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call
