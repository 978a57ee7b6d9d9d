"""The time of day, behind one object so that a test can move it."""

from datetime import UTC, date, datetime, timedelta, timezone

INDIA = timezone(timedelta(hours=5, minutes=30))


def indian_date(moment: datetime) -> date:
    return moment.astimezone(INDIA).date()


class Clock:
    def __init__(self, ahead: timedelta = timedelta()) -> None:
        self.ahead = ahead

    def now(self) -> datetime:
        """UTC, in whole seconds, as the ledger stores it."""
        return (datetime.now(UTC) + self.ahead).replace(microsecond=0)

    def today(self) -> date:
        """Crawl dates are India's."""
        return indian_date(self.now())
