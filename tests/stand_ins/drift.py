"""Changes to the listing's markup, for `Portal.rewrite`. Each takes a page's HTML and returns it changed."""

import re

_DATE = re.compile(r'(_Label7_\d+">)(\d\d)-(\d\d)-(\d{4})<')
_PDF_LINK = re.compile(r' href="\.\./Site/Upload/[^"]*"(?= id="SitePH_dgvDocuments_a1_(\d+)")')
_EMPTY_GRID = re.compile(r'<table id="SitePH_dgvDocuments">\s*<tr><td colspan="7">(.*?)</td></tr>\s*</table>')


def other_pager_ids(page: str) -> str:
    """The pager's three labels get other ids. Its links and Go still work."""
    return page.replace('id="SitePH_ucPaging_lbl', 'id="SitePH_ucPaging_label')


def iso_dates(page: str) -> str:
    return _DATE.sub(r"\1\4-\3-\2<", page)


def month_first_dates(page: str) -> str:
    return _DATE.sub(r"\1\3-\2-\4<", page)


def links_without_href(page: str) -> str:
    return _PDF_LINK.sub("", page)


def javascript_links(page: str) -> str:
    def postback(link: re.Match[str]) -> str:
        target = f"ctl00$SitePH$dgvDocuments$ctl{int(link[1]) + 2:02}$a1"
        return f' href="javascript:__doPostBack(&#39;{target}&#39;,&#39;&#39;)"'

    return _PDF_LINK.sub(postback, page)


def label_for_empty_grid(page: str) -> str:
    """A listing without rows shows a label and no grid."""
    return _EMPTY_GRID.sub(r'<span id="SitePH_lblMessage">\1</span>', page)
