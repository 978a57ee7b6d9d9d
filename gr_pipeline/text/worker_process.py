"""The program that `PdfWorker` starts. It answers each line of input, a path, with a line of JSON."""

import json
import math
import resource
import signal
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from gr_pipeline.text.document import extract
from gr_pipeline.text.results import Extraction

_GRACE_SECONDS = 5


def serve(seconds: float, memory_mb: int, ocr_seconds: float) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS refuses this limit, and a lower one may be in force already
        resource.setrlimit(resource.RLIMIT_AS, (memory_mb << 20, memory_mb << 20))
    print("ready", flush=True)
    for line in sys.stdin:
        signal.alarm(math.ceil(seconds) + _GRACE_SECONDS)  # ends an endless read even if the parent is dead
        try:
            answer = json.dumps(asdict(extract(Path(json.loads(line)).read_bytes(), ocr_seconds=ocr_seconds)))
        except MemoryError:
            answer = ""  # the memory is free only once the exception is gone
        except OSError as error:
            answer = _failure(f"unavailable: {error.strerror}")
        print(answer or _failure(f"memory: it needs more than {memory_mb} MB"), flush=True)
        signal.alarm(0)


def _failure(reason: str) -> str:
    return json.dumps(asdict(Extraction(error=reason)))


if __name__ == "__main__":
    serve(*json.loads(sys.argv[1]))
