"""Chooses the channels to read: by name or because there is no other choice, never by position."""

from collections.abc import Callable, Sequence

from qdvmd.recordings.channels import Channel
from qdvmd.recordings.columns import split_unit, words
from qdvmd.recordings.problems import ContentError, listing


def select_channels(available: list[Channel], names: Sequence[str], count: int | None) -> list[Channel]:
    if not available:
        raise ContentError("holds no signal (times, indices, labels, on/off flags and text are not signals)")
    chosen = [_find(available, name) for name in names] or available
    if len(set(chosen)) < len(chosen):
        raise ContentError(f"--channel names the same channel twice: {_names(chosen)}")
    if count is not None and len(chosen) != count:
        needed = "1 channel is needed" if count == 1 else f"{count} channels are needed"
        found = f"--channel names {len(chosen)}" if names else f"the file has {len(chosen)}"
        raise ContentError(f"{needed} and {found}; the choices for --channel are {_names(available)}")
    return chosen


def _find(available: list[Channel], name: str) -> Channel:
    def padded(text: str) -> str:
        return f" {' '.join(words(text))} "

    from_strict_to_loose: list[Callable[[Channel], bool]] = [
        lambda channel: channel.name == name,
        lambda channel: (channel.name, channel.unit) == split_unit(name),
        lambda channel: channel.name.casefold() == name.casefold(),
        lambda channel: padded(name) in padded(channel.name),
        # A number is no abbreviation: "1" must not find column "10".
        lambda channel: not name.isdigit() and name.casefold() in channel.name.casefold(),
    ]
    for matches in from_strict_to_loose:
        found = [channel for channel in available if matches(channel)]
        if len(found) == 1:
            return found[0]
        if found:
            raise ContentError(f"--channel {name} could mean {_names(found)}; give the full name")
    raise ContentError(f"no signal is named {name!r}; the choices for --channel are {_names(available)}")


def _names(channels: list[Channel]) -> str:
    return listing([repr(channel.name) for channel in channels])
