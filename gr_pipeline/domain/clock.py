"""The system's clock."""

from datetime import UTC, date, datetime, timedelta

from gr_pipeline.domain.conventions import conventions_of


class SystemClock:
    """The real time, or a time that is `ahead` of it."""

    def __init__(self, ahead: timedelta = timedelta()) -> None:
        self.ahead = ahead

    def now(self) -> datetime:
        return (datetime.now(UTC) + self.ahead).replace(microsecond=0)

    def today(self) -> date:
        return conventions_of().date_of(self.now())
