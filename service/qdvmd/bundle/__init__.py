"""The trained artefact: a folder with a manifest, two networks and their checks, and no pickle."""

from qdvmd.bundle.catalog import find_bundle, find_bundles
from qdvmd.bundle.storage import Bundle, Checks, load_bundle, save_bundle

__all__ = ["Bundle", "Checks", "find_bundle", "find_bundles", "load_bundle", "save_bundle"]
