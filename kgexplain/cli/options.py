"""Arguments and options that several commands share."""

from typing import Annotated, Any

import typer

from kgexplain.errors import KgexplainError

RunName = Annotated[str, typer.Argument(metavar="RUN", help="A saved run.")]
TopK = Annotated[int, typer.Option("-k", min=1, help="Length of the list.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A model setting; may be repeated.")
]
Replace = Annotated[bool, typer.Option("--replace", help="Replace a file that kgexplain did not write.")]
Among = Annotated[
    list[str] | None,
    typer.Option(metavar="ATTRIBUTE=VALUE", help="Only the users with this attribute; may be repeated."),
]
Workers = Annotated[int | None, typer.Option(min=1, help="Local processes; by default, one per core.")]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster instead.")]


def parse_settings(pairs: list[str] | None) -> dict[str, Any]:
    """`--set` values, still as text: the model's config converts them."""
    for pair in pairs or []:
        if "=" not in pair:
            raise KgexplainError(f"--set takes KEY=VALUE, not {pair!r}.")
    return {key.strip(): value.strip() for key, _, value in (pair.partition("=") for pair in pairs or [])}
