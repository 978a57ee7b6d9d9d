"""Giving up after failures in a row."""

IN_A_ROW = 10


class Breaker:
    """Counts failures in a row, and is tripped from `limit` on. Any success resets it."""

    def __init__(self, limit: int = IN_A_ROW) -> None:
        self.limit = self.room = limit

    @property
    def is_tripped(self) -> bool:
        return self.room <= 0

    def failed(self, *, for_good: bool = False) -> bool:
        """Count a failure, and return whether the breaker is tripped."""
        self.room -= self.limit if for_good else 1
        return self.is_tripped

    def reset(self) -> None:
        self.room = self.limit
