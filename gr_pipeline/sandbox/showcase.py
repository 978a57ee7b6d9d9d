"""A made-up past for the demo, with something for each page of the catalogue to show.

The rows are written straight into the workspace: no stand-in holds their PDFs.
"""

import hashlib
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import product

from gr_pipeline.files import read_document, write_document
from gr_pipeline.ledger import paths, transitions
from gr_pipeline.ledger.changes import Change, ChangeLog, Kind, Values
from gr_pipeline.ledger.crawl_state import CrawlState
from gr_pipeline.ledger.facts import Cited, Facts
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.record import Download, GRInfo, ItemFile, Wayback
from gr_pipeline.ledger.source import ListedGR
from gr_pipeline.ledger.writer import LedgerWriter
from gr_pipeline.sandbox.documents import UPLOAD_PATH
from gr_pipeline.settings import Settings
from gr_pipeline.sources.maharashtra.departments import department_name, from_dropdown
from gr_pipeline.workspace.folders import Workspace
from gr_pipeline.workspace.run_files import PastRun, add_to_history

# Each scheme's department, and its name in English and Marathi.
_SCHEMES = (
    ("05", "the pension for retired cloud counters", "निवृत्त ढग मोजणीदारांची निवृत्तीवेतन योजना"),
    ("21", "the kite-flying scholarship", "पतंग उडवणी शिष्यवृत्ती योजना"),
    ("01", "crop insurance against moonlight", "चांदणे पीक विमा योजना"),
    ("02", "co-operative sandcastle societies", "वाळू किल्ला सहकारी संस्था योजना"),
    ("18", "echo repairs in the ghats", "घाटातील प्रतिध्वनी दुरुस्ती योजना"),
    ("28", "rainbow storage in villages", "ग्रामीण इंद्रधनुष्य साठवण योजना"),
)
_STEPS = (
    ("Approval of {}", "{} सुरू करण्यास मान्यता देण्याबाबत"),
    ("Guidelines for {}", "{} राबविण्यासाठी मार्गदर्शक सूचना"),
    ("Creation of posts for {}", "{} राबविण्यासाठी पदे निर्माण करण्याबाबत"),
    ("Release of funds for {}", "{} राबविण्यासाठी निधी वितरित करण्याबाबत"),
    ("Corrigendum to the approval of {}", "{} मान्यतेचे शुद्धिपत्रक"),
    ("Revised rules for {}", "{} राबविण्याचे सुधारित नियम"),
    ("Extension of {} by one year", "{} आणखी एक वर्ष सुरू ठेवण्याबाबत"),
)
_PAGES = (
    """{subject}
शासन निर्णय क्रमांक: {number}
वाचा:
{cites}
प्रस्तावना:
राज्यातील नागरिकांकडून आलेल्या निवेदनांचा विचार करून ही काल्पनिक योजना सर्व जिल्ह्यांत
राबविण्याची बाब शासनाच्या विचाराधीन होती. त्यासाठी नेमलेल्या अभ्यासगटाने आपला
अहवाल सादर केला आहे.
शासन निर्णय:
१) पात्र अर्जदारांनी आपले अर्ज पौर्णिमेच्या आत जवळच्या तालुका कार्यालयात सादर
करावेत.
२) अधिक माहितीसाठी दूरध्वनी क्रमांक 9876543210 येथे संपर्क साधावा.""",
    """जिल्हानिहाय वाटप खालीलप्रमाणे राहील:
| जिल्हा | लाभार्थी | रक्कम (रुपये) |
| सातारा | १२० | ६,००,००० |
| गडचिरोली | ८० | ४,००,००० |
हा निर्णय काल्पनिक असून तो केवळ प्रात्यक्षिकासाठी लिहिला आहे.""",
)
_IN_ENGLISH = (
    """{title}
Preamble:
Having considered the petitions of citizens, the Government had in mind to run this
imaginary scheme in every district. The study group has given its report.
Decision:
1) Those who are eligible should apply at the nearest taluka office before the full moon.
2) For more information, call telephone number 9876543210.""",
    """The districts get these shares:
| District | Beneficiaries | Amount (rupees) |
| Satara | 120 | 6,00,000 |
| Gadchiroli | 80 | 4,00,000 |
This decision is imaginary, and was written only for the demo.""",
)
_DAYS_APART = 17
_WEEKS_OF_RUNS = 12
_IN_DEVANAGARI = str.maketrans("0123456789", "०१२३४५६७८९")


@dataclass
class MadeUp:
    """A GR with its facts, and its pages in both languages."""

    record: GRInfo
    facts: Facts
    pages: list[str]
    english: list[str]


def write_made_up_rows(workspace: Workspace, settings: Settings, today: date) -> list[MadeUp]:
    """Write 42 GRs with their events and past runs, and give them, oldest first. The texts are not stored."""
    grs: list[MadeUp] = []
    plan = [*product(_STEPS, _SCHEMES)]
    for position, ((step, step_mr), (value, scheme, scheme_mr)) in enumerate(plan):
        day = today - timedelta(days=_DAYS_APART * (len(plan) - position))
        title = f"{step.format(scheme)} (made up)"
        record = _preserved(settings, value, title, day, copies=3 - position % 7 // 5)
        # It rests on the scheme's first GR and on its latest.
        earlier = grs[position % len(_SCHEMES) :: len(_SCHEMES)]
        cites = [*map(_citation, earlier[:1] + earlier[1:][-1:]), Cited(text="काल्पनिक संचालनालयाचे पत्र")]
        facts = Facts(
            unique_code=record.unique_code,
            sha256=record.download.sha256 or "",
            pages=len(_PAGES),
            read=("glyphs", "ocr") if position % 4 else ("ocr", "ocr"),
            subject=f"{step_mr.format(scheme_mr)} (काल्पनिक)",
            number=f"काल्पनिक-{day.year}/प्र.क्र.{position + 11}/का-{int(value)}".translate(_IN_DEVANAGARI),
            cites=tuple(cites),
            corrigendum=step.startswith("Corrigendum"),
        )
        lines = "\n".join(cited.text for cited in cites)
        pages = [page.format(subject=facts.subject, number=facts.number, cites=lines) for page in _PAGES]
        grs.append(MadeUp(record, facts, pages, [page.format(title=title) for page in _IN_ENGLISH]))
    grs[-5].record = _reuploaded(grs[-5].record, today - timedelta(days=9))
    records, writer = [gr.record for gr in grs], LedgerWriter(Ledger(workspace.ledger))
    for record in records:
        writer.put(record)
    writer.save()
    _log_events(workspace, records, today)
    _add_runs(workspace, len(records), today)
    _add_complete_crawl(workspace, today - timedelta(days=4))
    return grs


def _preserved(settings: Settings, value: str, title: str, day: date, copies: int) -> GRInfo:
    department, code, at = from_dropdown(value, "").code, f"{day:%Y%m%d}99999999{value}", _noon(day)
    origin = "/".join(settings.portal_url.split("/")[:3])
    url = f"{origin}{UPLOAD_PATH}English/{code}.pdf"
    listed = ListedGR(department_name(department), title, code, day, url)
    record = transitions.discovered(code, listed, department, "monthly", day, at)
    checked = day + timedelta(days=2)
    pdf = _pdf(url, paths.pdf_path(record), checked)
    record = transitions.downloaded(
        record, pdf.with_changes(wayback_verified_on=checked) if copies > 2 else pdf, at
    )
    record = transitions.captured(
        record, Wayback(url=f"{settings.wayback_url}/web/{at:%Y%m%d%H%M%S}/{url}"), at
    )
    identifier = paths.identifier(record)
    return transitions.archived(
        record,
        identifier=identifier,
        url=paths.item_url(settings.archive_url, identifier),
        files=[ItemFile(name=f"{code}.pdf", sha256=pdf.sha256 or "")],
        wayback_url=record.wayback.url,
        at=at,
    )


def _pdf(url: str, path: str, checked: date) -> Download:
    sha256, sha1, md5 = (hashlib.new(name, url.encode()).hexdigest() for name in ("sha256", "sha1", "md5"))
    prints = paths.Fingerprint(150_000 + int(sha256[:4], 16), sha256, sha1, md5)
    pdf = Download(
        path=path, sha256=sha256, hash=prints.sha1_base32, size=prints.size, source="portal", url=url
    )
    return pdf.with_changes(on_hub=True, hub_verified_on=checked, archive_verified_on=checked)


def _citation(gr: MadeUp) -> Cited:
    number, day = gr.facts.number, gr.record.gr_date
    text = f"शासन निर्णय क्र. {number}, दि. {day:%d.%m.%Y}".translate(_IN_DEVANAGARI)
    return Cited(text=text, number=number, date=str(day))


def _reuploaded(record: GRInfo, day: date) -> GRInfo:
    url = record.source_url.replace(".pdf", "....pdf")
    pdf = _pdf(url, "", day + timedelta(days=2))
    pdf = pdf.with_changes(path=paths.beside(record.download.path, pdf.sha256 or ""))
    both = (*record.archive.files, ItemFile(name=pdf.path.rpartition("/")[2], sha256=pdf.sha256 or ""))
    record = transitions.revision_downloaded(transitions.reuploaded(record, url, day), url, pdf, _noon(day))
    return record.with_changes(archive=record.archive.with_changes(files=both))


def _log_events(workspace: Workspace, records: list[GRInfo], today: date) -> None:
    listed: Values = {"status": "listed"}
    absent: Values = {"status": "unlisted"}
    title = records[-12].title
    events: list[tuple[int, GRInfo, Kind, Values, Values]] = [
        (70, records[-20], "unlisted", listed, absent),
        (40, records[-20], "reappeared", absent, listed),
        (40, records[-16], "unlisted", listed, absent),
        (25, records[-12], "edited", {"title": title}, {"title": title.replace("Revised", "Corrected")}),
        (9, records[-5], "reuploaded", {"url": records[-5].source_url}, {"url": records[-5].newest_url}),
        (4, records[-4], "withdrawn", listed, {"status": "withdrawn", "http_status": "404"}),
    ]
    log = ChangeLog(workspace.changes)
    for days_ago, record, kind, before, after in events:
        log.add(
            Change(
                unique_code=record.unique_code,
                kind=kind,
                date=today - timedelta(days=days_ago),
                title=record.title,
                department_code=record.department,
                before=before,
                after=after,
            )
        )
    log.save()


def _add_runs(workspace: Workspace, total: int, today: date) -> None:
    """Weekly runs, over which more and more copies were verified."""
    for week in range(_WEEKS_OF_RUNS):
        weeks_ago = _WEEKS_OF_RUNS - week
        known = total - weeks_ago * 7 // _DAYS_APART
        one, two, three = min(known, 14 + 5 * week), min(known - 1, 4 + 4 * week), week * 30 // _WEEKS_OF_RUNS
        ended = _noon(today - timedelta(weeks=weeks_ago))
        run = PastRun(
            run_id=f"{ended:%Y%m%dT%H%M%SZ}-made-up",  # runs are ordered by the time in their ids
            command="weekly",
            status="partial" if weeks_ago == 3 else "ok",
            errors=int(weeks_ago == 3),
            ended_at=ended,
            verified=[known - one, one - two, two - three, three],
        )
        add_to_history(workspace.history, run)


def _add_complete_crawl(workspace: Workspace, day: date) -> None:
    """The portal then listed as many GRs as the ledger has."""
    state = read_document(workspace.crawl_state, CrawlState)
    state.monthly_completed_on = day
    for code, total in Counter(record.department for record in Ledger(workspace.ledger)).items():
        state.department(code).total_records = total
    write_document(workspace.crawl_state, state)


def _noon(day: date) -> datetime:
    return datetime.combine(day, time(6, 30), UTC)
