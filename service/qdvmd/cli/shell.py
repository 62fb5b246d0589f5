"""What `qdvmd` and `qdvmd-train` share: options that are also variables, and errors without a traceback."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from qdvmd.errors import InputError, QdvmdError

Command = TypeVar("Command", bound=Callable[..., Any])

POSITIVE = click.FloatRange(min=0, min_open=True)

_OPTION_OF_FIELD = {"sample_rate_hz": "--rate", "duration_s": "--seconds", "limits_mm_s": "--limits"}


class Program(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except QdvmdError as error:
            raise click.ClickException(in_shell_terms(error)) from None


class _Names(click.types.StringParamType):
    envvar_list_splitter = ","  # a channel's name may hold spaces


def option(flag: str, *names: str, **settings: Any) -> Callable[[Command], Command]:
    """`--some-name`, which is also the variable QDVMD_SOME_NAME."""
    variable = f"QDVMD_{flag.split('/')[0].removeprefix('--').replace('-', '_').upper()}"
    return click.option(flag, *names, envvar=variable, show_envvar=True, show_default=True, **settings)


def in_shell_terms(error: QdvmdError) -> str:
    if isinstance(error, InputError):
        return f"{_OPTION_OF_FIELD.get(error.field, error.field)}: {error.problem}"
    return str(error)


rate_option = option(
    "--rate", "sample_rate_hz", type=POSITIVE, metavar="HZ", help="The sample rate of files that state none."
)
channel_option = option(
    "--channel", "channels", multiple=True, type=_Names(), metavar="NAME", help="Repeat it for several channels."
)
precision_option = option(
    "--precision", type=click.Choice(["float32", "int8"]), help="By default, the faster on this machine."
)
