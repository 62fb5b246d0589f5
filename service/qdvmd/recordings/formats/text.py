"""CSV, TSV and TXT."""

import re
from collections.abc import Iterator
from pathlib import Path

from qdvmd.recordings.channels import Channel, channels_among
from qdvmd.recordings.columns import split_unit
from qdvmd.recordings.delimited import read_delimited
from qdvmd.recordings.delimited.across import read_across
from qdvmd.recordings.limits import Limit
from qdvmd.recordings.problems import ContentError
from qdvmd.recordings.rates import StatedRate, is_rate_name
from qdvmd.recordings.series import Values

_SETTING_CHARACTERS = 500
_SETTING = re.compile(
    r"(?P<name>[a-z][a-z_ ]*(?:[(\[]\w+(?:/s)?[)\]])?)[\s:=,;|\"]+"
    r"(?P<number>\d+(?:[.,']\d+| \d{3})*(?:e[-+]?\d+)?)[\s,;|\"]*(?P<unit>k?(?:Hz|S/s|sps))?",
    re.IGNORECASE,
)


def read(path: Path, limit: Limit) -> list[Channel[Values]]:
    columns, preamble = read_across(path, limit) or read_delimited(path, limit)
    return channels_among(columns, [rate for line in preamble for rate in _rates_in(line)])


def _rates_in(line: str) -> Iterator[StatedRate]:
    """From settings such as "Sample rate: 25.6 kHz" or "fs (Hz);12000"."""
    for setting in _SETTING.finditer(line[:_SETTING_CHARACTERS]):
        name, unit = split_unit(setting["name"].strip())
        if not is_rate_name(name):
            continue
        is_kilo = (setting["unit"] or unit or "").lower().startswith("k")
        number = re.sub("[ ']", "", setting["number"])
        if not is_kilo and re.match(r"[1-9]\d{0,2}[.,]\d{3}(?!\d|e)", number, re.IGNORECASE):
            raise ContentError(f"the sample rate {number!r} may have decimals or thousands; write it plainly")
        yield StatedRate(float(number.replace(",", ".")) * (1000 if is_kilo else 1))
