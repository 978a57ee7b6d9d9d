"""The program that `PdfWorker` starts. It answers each line of JSON with another."""

import json
import math
import os
import resource
import signal
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from gr_pipeline.text.document import extract, read_by_ocr
from gr_pipeline.text.ocr import NoOcr, Tesseract
from gr_pipeline.text.results import Extraction

_GRACE_SECONDS = 5
_NICENESS = 5  # so that preservation gets a processor first
_SHARE_FOR_TESSERACT = 0.75


def serve(seconds: float, memory_mb: int) -> None:
    os.nice(_NICENESS)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS refuses this limit, and a lower one may be in force already
        resource.setrlimit(resource.RLIMIT_AS, (memory_mb << 20, memory_mb << 20))
    print("ready", flush=True)
    for line in sys.stdin:
        signal.alarm(math.ceil(seconds) + _GRACE_SECONDS)  # ends an endless read even if the parent is dead
        try:
            answer = json.dumps(asdict(_answer(seconds, *json.loads(line))))
        except MemoryError:
            answer = ""  # the memory is free only once the exception is gone
        except NoOcr as error:
            answer = _failure(f"unavailable: {error}")
        except OSError as error:
            answer = _failure(f"unavailable: {error.strerror}")
        print(answer or _failure(f"memory: it needs more than {memory_mb} MB"), flush=True)
        signal.alarm(0)


def _answer(seconds: float, path: str, number: int | None, failed_fonts: list[str]) -> Extraction:
    """The whole PDF without OCR, or only the page with that number, by OCR."""
    data = Path(path).read_bytes()
    if number is None:
        return extract(data, ocr_seconds=0)
    return Extraction((read_by_ocr(data, number, failed_fonts, Tesseract(seconds * _SHARE_FOR_TESSERACT)),))


def _failure(reason: str) -> str:
    return json.dumps(asdict(Extraction(error=reason)))


if __name__ == "__main__":
    serve(*json.loads(sys.argv[1]))
