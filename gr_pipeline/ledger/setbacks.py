"""What a row may not lose once it has been published."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from gr_pipeline.ledger.record import STAGES, Download, GRInfo, StageResult
from gr_pipeline.ledger.versions import version_with


def setbacks(published: GRInfo, ours: GRInfo, now: datetime) -> Iterator[str]:
    """Names each success, revision and version of `published` that `ours` lacks without having retracted it.

    The days of verification and `on_hub` are not among them, since any run can check those again.
    """

    def is_retracted(before: StageResult, *after: StageResult | None) -> bool:
        times = [result.retracted_at for result in after if result and result.retracted_at]
        if before.tried_at is None or before.tried_at > now:  # never tried by us, or the clock was wrong
            return bool(times)
        return any(time >= before.tried_at for time in times)

    for stage in STAGES:
        before, after = published.result(stage), ours.result(stage)
        if before.ok and not after.ok and not is_retracted(before, after):
            yield f"its {stage} success"
        elif after.ok and not before.ok and _predates(after, before.retracted_at):
            yield f"the retraction of its {stage} success"
    if ours.archive.ok and not is_retracted(published.archive, ours.archive):
        yield from _item_setbacks(published, ours)
    if published.revisions:
        retracted = Counter(ours.retracted_urls) - Counter(published.retracted_urls)
        for url in Counter(published.urls[1:]) - Counter(ours.urls[1:]) - retracted:
            yield f"its revision at {url}"
    pdfs = _downloads(ours)
    for pdf in _downloads(published):
        if not (pdf.ok and pdf.sha256) or any(pdf.sha256 in it.lost_sha256 for it in pdfs):
            continue
        kept = [it for it in pdfs if it.ok and it.sha256 == pdf.sha256]
        if not kept:
            if not is_retracted(pdf, *pdfs):
                yield f"its version {pdf.sha256[:8]}"
        elif pdf.capture and pdf.capture.ok:
            version = version_with(ours, pdf.sha256)
            captures = [it.capture for it in kept]
            if version:
                captures.append(version.capture)
            if not (any(it and it.ok for it in captures) or is_retracted(pdf.capture, *captures)):
                yield f"the capture of its version {pdf.sha256[:8]}"


def _predates(result: StageResult, retracted_at: datetime | None) -> bool:
    if retracted_at is None or result.retracted_at == retracted_at:
        return False
    return result.tried_at is None or result.tried_at < retracted_at


def _item_setbacks(published: GRInfo, ours: GRInfo) -> Iterator[str]:
    before, after = published.archive, ours.archive
    if published.item_has_document and not ours.item_has_document:
        yield "the document in its item"
    for file in before.files:
        if all(file.sha256 != it.sha256 for it in after.files):
            yield f"{file.name} in its item"
    # A later visit to the item may find another link there, and a new capture needs a new link.
    is_older = before.tried_at and not (after.tried_at and after.tried_at >= before.tried_at)
    is_same_capture = ours.wayback.ok and ours.wayback.url == published.wayback.url
    if is_older and is_same_capture and published.item_names_capture and not ours.item_names_capture:
        yield "the Wayback link in its item"


def _downloads(record: GRInfo) -> list[Download]:
    return [record.download, *(revision.download for revision in record.revisions if revision.download)]
