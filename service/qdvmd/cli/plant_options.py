"""The options of `qdvmd serve` that concern monitoring."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from qdvmd.cli.shell import Command

if TYPE_CHECKING:
    from qdvmd.api.plant import PlantSettings


def plant_options(command: Command) -> Command:
    return command


def plant_settings(state: Path, **options: Any) -> "PlantSettings":
    from qdvmd.api.plant import PlantSettings

    return PlantSettings(state)
