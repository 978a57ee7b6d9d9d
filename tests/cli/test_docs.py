"""The manual says what the program does."""

import os
import re

import gr_pipeline
from gr_pipeline.cli.app import app
from gr_pipeline.settings import Settings
from tests.support.real_data import CHECKOUT

DOCS = CHECKOUT / "docs"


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


def test_every_setting_is_documented():
    text = (DOCS / "settings.md").read_text()
    assert [field.alias for field in Settings.model_fields.values() if f"`{field.alias}`" not in text] == []


def test_every_command_is_documented_with_its_options(me):
    text = (DOCS / "commands.md").read_text()
    for name in (name for name in app if not name.startswith("-")):
        options = set(
            re.findall(r"^│[ *]+(?:[A-Z-]+ )?(--[a-z-]+)", me.type(name, "--help").out, re.MULTILINE)
        )
        assert "--json" in options
        assert [word for word in (name, *options) if f"`{word}" not in text] == []


def test_every_link_leads_to_a_page_and_a_heading():
    for page in (CHECKOUT / "README.md", *DOCS.glob("*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
