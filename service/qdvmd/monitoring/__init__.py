"""Machines over time: their normal, their alarms and the record of both."""

from qdvmd.monitoring.asset import Asset
from qdvmd.monitoring.declaration import AssetDeclaration, PointDeclaration, read_assets
from qdvmd.monitoring.monitor import Monitor
from qdvmd.monitoring.stream import Chunk

__all__ = ["Asset", "AssetDeclaration", "Chunk", "Monitor", "PointDeclaration", "read_assets"]
