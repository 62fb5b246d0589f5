"""From a multipart body to options, and to one recording in a folder."""

import errno
import math
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from pydantic import ValidationError
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from qdvmd.api.problems import as_input_error
from qdvmd.api.recordings.schemas import RecordingOptions
from qdvmd.errors import InputError
from qdvmd.recordings import SUFFIXES

MEDIA_TYPE = "multipart/form-data"
COMTRADE_SUFFIXES = (".cfg", ".dat", ".hdr", ".inf")
MAX_FIELDS = 512
MAX_FIELD_BYTES = 1024

_MAX_NAME_CHARACTERS = 120
_STEP_BYTES = 2**20


@dataclass(frozen=True)
class Upload:
    name: str
    """The sender's name for the file. It is only ever shown, and is no part of `path`."""
    path: Path
    options: RecordingOptions


def save_upload(content_type: bytes, body: bytearray, folder: Path) -> Upload:
    fields, files = _split(content_type, body)
    options = _options(fields)
    # A Windows path takes either slash for a separator.
    names = [PureWindowsPath(_text(file.file_name)) for file in files]
    recording = _recording_among(names)
    try:
        for name, file in zip(names, files, strict=True):
            with file.file_object as content:
                _path_of(name, folder).write_bytes(content.getbuffer())  # type: ignore[union-attr]
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError("file", "the service has no room to unpack it", cause="disk_full") from None
    return Upload(recording.name[-_MAX_NAME_CHARACTERS:], _path_of(recording, folder), options)


def _split(content_type: bytes, body: bytearray) -> tuple[list[Field], list[File]]:
    media_type, parameters = parse_options_header(content_type)
    if media_type != MEDIA_TYPE.encode():
        raise InputError("Content-Type", f"expected {MEDIA_TYPE}", cause="unsupported_encoding")
    fields: list[Field] = []
    files: list[File] = []
    whole = False

    def on_field(field: Field) -> None:
        fields.append(field)
        if len(fields) > MAX_FIELDS or len(field.value or b"") > MAX_FIELD_BYTES:
            problem = f"expected at most {MAX_FIELDS} fields of {MAX_FIELD_BYTES} bytes, and a named file"
            raise InputError("body", problem, cause="too_large")

    def on_file(file: File) -> None:
        files.append(file)
        if file.field_name != b"file":
            raise InputError(_text(file.field_name)[:80], "expected a file only in the field `file`")
        if len(files) > len(COMTRADE_SUFFIXES):
            raise _not_one_recording()

    def on_end() -> None:
        nonlocal whole
        whole = True

    try:
        in_memory = {"MAX_MEMORY_FILE_SIZE": math.inf}
        parser = FormParser(MEDIA_TYPE, on_field, on_file, on_end, parameters.get(b"boundary"), config=in_memory)
        for start in range(0, len(body), _STEP_BYTES):  # in steps, so that the event loop gets its turns
            parser.write(bytes(body[start : start + _STEP_BYTES]))
    except FormParserError as error:
        raise InputError("body", f"is not {MEDIA_TYPE}: {str(error)[:200]}", cause="torn_body") from None
    if not whole:
        raise InputError("body", "ends before its last boundary", cause="torn_body")
    return fields, files


def _options(fields: list[Field]) -> RecordingOptions:
    """A field left empty, as a form sends it, is not given."""
    channels: list[str] = []
    given: dict[str, object] = {"channel": channels}
    for name, value in ((_text(field.field_name), _text(field.value)) for field in fields if field.value):
        if name == "channel":
            channels.append(value)
        elif given.setdefault(name, value) != value:
            raise InputError(name[:80], "expected one value, but the form has several")
    if "file" in given:
        raise InputError("file", "expected a file with its name, not text", cause="bad_recording")
    try:
        return RecordingOptions.model_validate(given, strict=False)
    except ValidationError as error:
        known_fields = ", ".join(["file", *RecordingOptions.model_fields])
        raise as_input_error(error.errors(include_url=False), known_fields) from None


def _recording_among(names: list[PureWindowsPath]) -> PureWindowsPath:
    if not names:
        raise InputError("file", "expected a recording, but there is none", cause="bad_recording")
    by_suffix = {name.suffix.lower(): name for name in names}
    if len(names) == 1 and not by_suffix.keys() & {".cfg"}:
        return names[0]
    if len(by_suffix) < len(names) or not {".cfg", ".dat"} <= by_suffix.keys() <= set(COMTRADE_SUFFIXES):
        raise _not_one_recording()
    if len({name.stem.casefold() for name in names}) > 1:
        problem = "expected the files of one COMTRADE record, but their names differ before the suffix"
        raise InputError("file", problem, cause="bad_recording")
    return by_suffix[".cfg"]


def _not_one_recording() -> InputError:
    problem = "expected one recording: a single file, or a COMTRADE .cfg together with its .dat"
    return InputError("file", problem, cause="bad_recording")


def _path_of(name: PureWindowsPath, folder: Path) -> Path:
    suffix = name.suffix.lower()
    return folder / f"recording{suffix if suffix in (*SUFFIXES, *COMTRADE_SUFFIXES) else ''}"


def _text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")
