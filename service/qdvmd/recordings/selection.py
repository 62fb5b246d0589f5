"""Chooses the channels to read: by name or because there is no other choice, never by position."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from qdvmd.recordings.columns import Column, plain_name, split_unit, words
from qdvmd.recordings.problems import ContentError, listing

Named = TypeVar("Named", bound=Column[Any])


def select_channels(
    available: list[Named], names: Sequence[str], count: int | None, usual_names: Sequence[str] = ()
) -> list[Named]:
    if not available:
        raise ContentError("holds no signal (times, indices, labels, on/off flags and text are not signals)")
    names = [names] if isinstance(names, str) else names
    chosen = [_find(available, name) for name in names] or find_all(available, usual_names) or available
    if len(set(chosen)) < len(chosen):
        raise ContentError(f"--channel names the same channel twice: {_names(chosen)}")
    if count is not None and len(chosen) != count:
        needed = "1 channel is needed" if count == 1 else f"{count} channels are needed"
        needed += f" ({listing(usual_names)})" if usual_names else ""
        found = f"--channel names {len(chosen)}" if names else f"the file has {len(chosen)}"
        raise ContentError(f"{needed} and {found}; the choices for --channel are {_names(available)}")
    if chosen is available and usual_names and not _are_in_order(available, usual_names):
        raise ContentError(
            f"does not name all of the channels {listing(usual_names)}; "
            f"put {_names(available)} in that order with --channel"
        )
    return chosen


def find_all(available: list[Named], names: Sequence[str]) -> list[Named]:
    """One for each name, or else none."""
    matches = [_matches(available, name) for name in names]
    chosen = [found[0] for found in matches if len(found) == 1]
    return chosen if len(set(chosen)) == len(names) else []


def _find(available: list[Named], name: str) -> Named:
    found = _matches(available, name)
    if not found and not name.isdigit():  # A number is no abbreviation: "1" must not find column "10".
        found = [channel for channel in available if name.casefold() in channel.name.casefold()]
    if len(found) > 1:
        raise ContentError(f"--channel {name} could mean {_names(found)}; give the full name")
    if not found:
        raise ContentError(f"no signal is named {name!r}; the choices for --channel are {_names(available)}")
    return found[0]


def _are_in_order(available: list[Named], names: Sequence[str]) -> bool:
    """Only where a place is all that the file tells, as with "2", "ch2" or "data[2]"."""
    are_numbered = all(plain_name(channel.name)[-1:].isdigit() for channel in available)
    return are_numbered and not any(_matches(available, name) for name in names)


def _matches(available: list[Named], name: str) -> list[Named]:
    def padded(text: str) -> str:
        return f" {' '.join(words(text))} "

    from_strict_to_loose: list[Callable[[Named], bool]] = [
        lambda channel: channel.name == name,
        lambda channel: (channel.name, channel.unit) == split_unit(name),
        lambda channel: channel.name.casefold() == name.casefold(),
        lambda channel: plain_name(channel.name) == plain_name(name),
        lambda channel: padded(name) in padded(channel.name),
    ]
    return next((found for matches in from_strict_to_loose if (found := list(filter(matches, available)))), [])


def _names(channels: list[Named]) -> str:
    return listing([repr(channel.name) for channel in channels])
