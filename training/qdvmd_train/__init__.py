"""The workstation side of qdvmd: from recordings to a bundle."""

import qdvmd  # noqa: F401  (first, since it turns ONNX Runtime's telemetry off)
