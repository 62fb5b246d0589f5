"""The options of `qdvmd serve` that concern monitoring."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qdvmd.cli.shell import Command, option
from qdvmd.errors import InputError

if TYPE_CHECKING:
    from qdvmd.api.plant import PlantSettings


def plant_options(command: Command) -> Command:
    for add in (
        option("--mqtt-key-file", type=Path, help="The key of that certificate."),
        option("--mqtt-cert-file", type=Path, help="A client certificate."),
        option(
            "--mqtt-ca-file",
            type=Path,
            help="Who signed the broker's certificate, if not a public authority.",
        ),
        option("--mqtt-password-file", type=Path, help="Or set QDVMD_MQTT_PASSWORD."),
        option("--mqtt-username"),
        option("--mqtt-prefix", show_default="qdvmd/HOSTNAME", help="What every topic begins with."),
        option("--mqtt", metavar="URL", help="A broker, as mqtt://HOST[:PORT] or mqtts://HOST[:PORT]."),
        option("--assets", type=Path, metavar="FILE", help="A TOML file of machines to watch."),
    ):
        command = add(command)
    return command


def plant_settings(state: Path, assets: Path | None = None, mqtt: str | None = None, **options: Any) -> "PlantSettings":
    from qdvmd.api.broker import Broker
    from qdvmd.api.plant import PlantSettings
    from qdvmd.monitoring import read_assets

    given = {name.removeprefix("mqtt_"): value for name, value in options.items() if value is not None}
    if mqtt is None and given:
        raise InputError("--mqtt", f"expected a broker to go with --mqtt-{min(given).replace('_', '-')}")
    password = _read_password(given.pop("password_file", None))
    broker = Broker(mqtt, password=password, **given) if mqtt else None
    return PlantSettings(state, read_assets(assets) if assets else {}, broker)


def _read_password(file: Path | None) -> str | None:
    if file is None:
        return os.environ.get("QDVMD_MQTT_PASSWORD") or None
    try:
        return file.read_text("utf-8-sig").rstrip("\r\n")
    except (OSError, ValueError) as error:
        raise InputError("--mqtt-password-file", f"cannot be read: {error}") from None
