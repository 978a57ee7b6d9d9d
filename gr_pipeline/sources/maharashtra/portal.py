"""The GR portal, used as a visitor would: the language button, the department dropdown and the pager.

The Search button is guarded by a CAPTCHA. Nothing here presses it, fills its boxes or fetches an image.
"""

import logging

import httpx

from gr_pipeline.errors import RecordFault, ServiceFailure
from gr_pipeline.ledger.remote import Origin, Receiver
from gr_pipeline.ledger.source import Department
from gr_pipeline.net.downloads import FileHost
from gr_pipeline.net.http import (
    asks_to_wait,
    following_redirects,
    network_failures,
    new_client,
    origin_of,
    retry_after,
    send,
)
from gr_pipeline.net.pacing import Pacer, RetryPolicy
from gr_pipeline.ports import KeepPage
from gr_pipeline.sources import Surroundings
from gr_pipeline.sources.maharashtra.pages import (
    DROPDOWN,
    LANGUAGE_BUTTON,
    PAGER,
    ROWS_PER_PAGE,
    BadPage,
    Page,
    are_marathi,
    check_page,
    parse_page,
)

log = logging.getLogger(__name__)

PORTAL_HOST = "gr.maharashtra.gov.in"
_SECONDS_BETWEEN_REQUESTS = 1.0
_LARGEST_PAGE = 10_000_000
_GO, _PAGE_BOX, _NEXT, _PREVIOUS = (PAGER + name for name in ("btnGo", "txtPageNo", "lnkNext", "lnkPre"))


class Portal(FileHost):
    """The portal's client."""

    connections = 3
    rows_per_page = ROWS_PER_PAGE

    def __init__(self, context: Surroundings) -> None:
        self.settings, url = context.settings, context.settings.portal_url
        self.url, pace = httpx.URL(url), self.settings.pace_for(url)
        pacer = Pacer(_SECONDS_BETWEEN_REQUESTS, pace, context.stop, limit=context.limits.of(url))
        super().__init__(new_client(url, self.settings.timeout_seconds), pacer)

    def listing(
        self, department: Department | None, keep: KeepPage = lambda *_: None, known_total: int = 0
    ) -> "PortalListing":
        return PortalListing(self, department, keep, known_total)

    def fetch(self, url: str, receiver: Receiver) -> Origin:
        return super().fetch(self._pdf_url(url), receiver)

    def allows(self, url: str) -> bool:
        """Whether `fetch` would ask for this address."""
        try:
            self._pdf_url(url)
        except RecordFault:
            return False
        return True

    def _pdf_url(self, stored_url: str) -> str:
        """Where to fetch a stored address: always on the configured portal, never on a stranger's host."""
        if not stored_url:
            raise RecordFault("no_link")
        try:
            url = httpx.URL(stored_url)
            if url.host == PORTAL_HOST or self._is_ours(url):
                return str(self.url.copy_with(raw_path=url.raw_path))
        except (httpx.InvalidURL, ValueError):
            raise RecordFault("bad_url", f"{stored_url!r} is not an address") from None
        raise RecordFault("foreign_host", stored_url)

    def request(self, cookies: httpx.Cookies, url: str, form: dict[str, str] | None) -> tuple[int, bytes]:
        """GET, or POST `form`, with the cookies of one visit in place of the client's."""

        def send_one(request: httpx.Request) -> httpx.Response:
            if not self._is_ours(request.url):
                raise BadPage("foreign_host", f"the portal sends us to {request.url}; check GR_PORTAL_URL")
            request.headers.pop("Cookie", None)
            cookies.set_cookie_header(request)
            self.pacer.wait()
            response = send(self._client, request, self.pacer.stop, _LARGEST_PAGE)
            cookies.extract_cookies(response)
            if asks_to_wait(response):
                self.pacer.hold(retry_after(response.headers))
            return response

        with network_failures():
            first = self._client.build_request("GET" if form is None else "POST", url, data=form)
        response = following_redirects(send_one, first)
        return response.status_code, response.content

    def _is_ours(self, url: httpx.URL) -> bool:
        return origin_of(url) == origin_of(self.url)

    def _check_redirect(self, response: httpx.Response, target: httpx.URL) -> None:
        if not self._is_ours(target):
            raise RecordFault("foreign_host", f"redirected to {target.host}, which is not the portal")


class PortalListing:
    """One visitor's way through one listing, with its own cookies and view state."""

    def __init__(
        self, portal: Portal, department: Department | None, keep: KeepPage, known_total: int
    ) -> None:
        self.failed_tries = 0
        self._portal, self._department, self._keep = portal, department, keep
        self._known_total = known_total  # how many rows it had, as far as we know
        self._label = department.code if department else "front"
        self._cookies = httpx.Cookies()
        self._current: Page | None = None

    def page(self, number: int) -> Page:
        """A page that fails any check is tried again from a new visit."""
        settings = self._portal.settings
        policy = RetryPolicy(
            lambda error: isinstance(error, ServiceFailure), settings.page_tries, settings.page_retry_seconds
        )
        return self._portal.pacer.retry(lambda: self._try_page(number), policy)

    def _try_page(self, number: int) -> Page:
        try:
            page = self._current or self._first_page()
            while page.number != min(number, page.total_pages):
                page = self._turn(page, min(number, page.total_pages))
        except ServiceFailure as failure:
            log.info("%s, page %d: %s", self._label, number, failure)
            self._current = None
            self.failed_tries += 1
            self._portal.pacer.slow_down()
            raise
        self._current, self._known_total = page, page.total_records
        return page

    def _first_page(self) -> Page:
        self._cookies = httpx.Cookies()
        front = self._load("landing", self._portal.settings.portal_url, None)
        if not front.english:
            front = self._press(front, LANGUAGE_BUTTON)
        if are_marathi(front.rows):  # the portal may fill the grid before it changes the language
            front = self._load("landing-again", self._portal.settings.portal_url, None)
        if self._department is None:
            return self._checked(front, 1)
        chosen = self._post(front, "chosen", {"__EVENTTARGET": DROPDOWN, DROPDOWN: self._department.value})
        page = self._checked(self._apply_filter(chosen), 1)
        if not page.has_pager and page.rows == front.rows and self._known_total > page.total_records:
            raise BadPage("listing_withheld", "the front list has no pager with which to open this listing")
        return page

    def _apply_filter(self, page: Page) -> Page:
        """The dropdown may filter only at the next pager postback, so make one whatever the page shows."""
        shown = page
        if _GO in page.form.buttons:
            page = self._press(page, _GO, {_PAGE_BOX: "1"})
        # Unchanged by Go, it may be filtered already, or be a front list that begins with this department.
        if page.rows == shown.rows and _NEXT in page.form.links:
            page = self._follow(page, _NEXT)
            if _PREVIOUS in page.form.links:
                page = self._follow(page, _PREVIOUS)
        return page

    def _turn(self, page: Page, number: int) -> Page:
        if number != page.number + 1 and _GO in page.form.buttons:
            return self._checked(self._press(page, _GO, {_PAGE_BOX: str(number)}), number)
        if number > page.number:
            return self._checked(self._follow(page, _NEXT), page.number + 1)
        return self._checked(self._follow(page, _PREVIOUS), page.number - 1)

    def _checked(self, page: Page, number: int) -> Page:
        check_page(page, number, self._department)
        if not page.rows and self._known_total:
            raise BadPage("listing_empty", "the listing is empty, although it had GRs before")
        if not page.has_pager and len(page.rows) == ROWS_PER_PAGE < self._known_total:
            raise BadPage("markup_changed", "the page is full and has no pager, although it had more GRs")
        return page

    def _press(self, page: Page, button: str, fields: dict[str, str] | None = None) -> Page:
        if button not in page.form.buttons:
            raise BadPage("control_missing", f"the page has no {button}")
        return self._post(
            page, button.rpartition("$")[2], {button: page.form.buttons[button], **(fields or {})}
        )

    def _follow(self, page: Page, link: str) -> Page:
        if link not in page.form.links:
            raise BadPage("control_missing", f"page {page.number} of {page.total_pages} has no {link}")
        return self._post(page, f"{link.rpartition('$')[2]}-from-{page.number}", {"__EVENTTARGET": link})

    def _post(self, page: Page, step: str, fields: dict[str, str]) -> Page:
        return self._load(step, page.form.action, page.form.fields | {"__EVENTTARGET": ""} | fields)

    def _load(self, step: str, url: str, form: dict[str, str] | None) -> Page:
        status, body = self._portal.request(self._cookies, url, form)
        self._keep(f"{self._label}-{step}", body)
        if status != httpx.codes.OK:
            raise ServiceFailure(f"http_{status}")
        return parse_page(body.decode(errors="replace"), self._portal.settings.portal_url)
