from tests.backends.boards import bearing, board

__all__ = ["bearing", "board"]
