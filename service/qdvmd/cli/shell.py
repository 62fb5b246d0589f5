"""What `qdvmd` and `qdvmd-train` share: options that are also variables, and errors without a traceback."""

import os
from collections.abc import Callable
from pathlib import Path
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
    settings.setdefault("show_default", True)
    return click.option(flag, *names, envvar=variable, show_envvar=True, **settings)


def in_shell_terms(error: QdvmdError) -> str:
    if isinstance(error, InputError):
        return f"{_OPTION_OF_FIELD.get(error.field, error.field)}: {error.problem}"
    return str(error)


def read_token(token_file: Path | None) -> str | None:
    """There is no option for the token itself, which any user could then read in the process list."""
    if token_file is None:
        return os.environ.get("QDVMD_TOKEN") or None
    try:
        return token_file.read_text("utf-8-sig").strip()
    except (OSError, ValueError) as error:
        raise InputError("--token-file", f"cannot be read: {error}") from None


def _default_state() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state", "qdvmd").expanduser()


engines_option = option(
    "--engines", type=Path, metavar="DIR", help="A bundle, or a folder of them, in place of the shipped ones."
)
backend_option = option(
    "--backend",
    type=click.Choice(["auto", "onnx", "tensorrt"]),
    default="auto",
    help="auto keeps the fastest that passes the bundle's checks.",
)
state_option = option(
    "--state",
    type=Path,
    metavar="DIR",
    default=_default_state,
    show_default="~/.local/state/qdvmd",
    help="Where the machines' record and built engines are kept.",
)
token_option = option("--token-file", type=Path, help="A file with the bearer token; or set QDVMD_TOKEN.")
rate_option = option(
    "--rate", "sample_rate_hz", type=POSITIVE, metavar="HZ", help="The sample rate of files that state none."
)
channel_option = option(
    "--channel",
    "channels",
    multiple=True,
    type=_Names(),
    metavar="NAME",
    help="Repeat it for several channels.",
)
precision_option = option(
    "--precision", type=click.Choice(["float32", "int8"]), help="By default, the faster on this machine."
)
