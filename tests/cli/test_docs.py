"""The manual says what the program does."""

import os
import re
import shlex

import pytest

import gr_pipeline
from docs import reference
from gr_pipeline.cli.entry import application
from tests.support.clones import Remote
from tests.support.error_kinds import error_kinds
from tests.support.real_data import CHECKOUT

DOCS = CHECKOUT / "docs"
_SHELL = re.compile(r"```sh\n(.*?)```", re.DOTALL)


def test_the_python_examples_run(me, capsys):
    me.publish(7)
    os.environ |= me.env
    for example in re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.DOTALL):
        exec(example, {})
    assert capsys.readouterr().out.startswith("ok 5\n7\njob-archive needs archive.org keys.")


def test_every_public_name_exists_and_is_documented():
    text = (DOCS / "python.md").read_text()
    assert [
        name for name in gr_pipeline.__all__ if f"`{name}`" not in text or not getattr(gr_pipeline, name)
    ] == []


def test_the_generated_reference_is_current():
    for page, fresh in reference.pages().items():
        assert page.read_text() == fresh, "Run `python -m docs.reference`."


def test_every_command_line_in_the_manual_parses():
    text = "".join(page.read_text() for page in (*CHECKOUT.glob("*.md"), *DOCS.glob("*.md")))
    lines = re.findall(r"^ *(?:\w+=\S+ )?gr-pipeline (.+)", "".join(_SHELL.findall(text)), re.MULTILINE)
    assert len(lines) > 30
    for line in lines:
        words = shlex.split(line, comments=True)
        application(words[0]).parse_args(words, exit_on_error=False)


def test_every_link_leads_to_a_page_and_a_heading():
    for page in (*CHECKOUT.glob("*.md"), CHECKOUT / "benchmarks/README.md", *DOCS.glob("*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_every_page_that_the_program_cites_exists():
    files = [CHECKOUT / ".env.example", CHECKOUT / "prefect.yaml", *CHECKOUT.glob("gr_pipeline/**/*.py")]
    cited = {page for file in files for page in re.findall(r"docs/([\w-]+\.md)", file.read_text())}
    assert "operations.md" in cited
    assert [page for page in cited if not (DOCS / page).exists()] == []


def test_the_readme_leads_to_every_page():
    text = (CHECKOUT / "README.md").read_text()
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in text] == []


def test_the_playbook_has_a_remedy_for_every_kind_of_error():
    playbook = (DOCS / "operations.md").read_text().partition("## Playbook")[2]
    kinds = error_kinds()
    assert {"usage", "bytes_lost", "cells_changed", "not_on_hub", "other_records", "bad_hash"} <= kinds
    assert kinds - set(re.findall(r"`(.+?)`", playbook)) == set()


def follow(me, page, heading, **placeholders):
    """Type the gr-pipeline commands of one section, and return what they printed."""
    section = (DOCS / page).read_text().partition(f"{heading}\n")[2].partition("\n## ")[0]
    lines = re.findall(r"^(?:\w+=\S+ )?gr-pipeline (.+)", section, re.MULTILINE)
    assert lines
    printed = ""
    for line in lines:
        typed = me.type(*(placeholders.get(word, word) for word in shlex.split(line, comments=True)))
        assert typed.code == 0, f"{line}: {typed.out}{typed.err}"
        printed += typed.out
    return printed


@pytest.mark.slow
def test_the_guides_to_citing_and_mending_can_be_followed(me, tmp_path):
    (document,) = me.publish(1, newest=me.clock.today())
    me.daily()
    assert me.type("sync-hf", "--backend", "lfs").code == 0
    assert document.code in follow(me, "reading.md", "## 1. Search")
    assert "Cite it" in follow(me, "reading.md", "## 2. Open it", CODE=document.code)
    follow(me, "reading.md", "## 3. Check whether it has changed", CODE=document.code)
    follow(me, "operations.md", "# Mend a failure")
    follow(me, "operations.md", "## Retry a GR that was given up")
    remote = Remote(tmp_path, me.box)
    follow(remote.clone(), "operations.md", "## Restore a lost repository")
    assert document.code in remote.text("export/orgpedia_mahgetNewGR/GRs.json")
    assert list(remote.clone().records) == [document.code]
