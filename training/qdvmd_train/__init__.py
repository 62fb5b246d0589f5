"""The workstation side of qdvmd: from recordings to a bundle."""
