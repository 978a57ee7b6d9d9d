"""A scratch file for what a build needs again later, and should not hold in memory meanwhile."""

import os
from typing import IO

Place = tuple[int, int]  # offset and length


class Spool:
    """Takes pieces of bytes, and gives them back in any order."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._end = file, 0

    def put(self, content: bytes) -> Place:
        place = self._end, len(content)
        self._end += self._file.write(content)
        return place

    def get(self, place: Place) -> bytes:
        self._file.flush()
        return os.pread(self._file.fileno(), place[1], place[0])
