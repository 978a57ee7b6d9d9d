"""The demo, in a checkout and installed."""

import json
import os
import shutil
import subprocess
import venv
from datetime import date, timedelta
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.support.clones import PLAIN_GIT, git
from tests.support.real_data import CHECKOUT

THREE_WAYS = {
    "ARCHIVE_UPLOADED_WITH_WAYBACK_URL": 10,
    "ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL": 1,
    "ARCHIVE_UPLOADED_WITHOUT_DOCUMENT": 1,
}


def states(result):
    return {row["state"]: row["records"] for row in result["tables"]["states"]}


def test_the_demo_uses_neither_the_real_workspace_nor_the_real_settings(me, tmp_path):
    me.env |= {"TMPDIR": str(tmp_path), "IA_SECRET_KEY": "a-real-secret", "HF_TOKEN": "hf_a_real_token"}
    result = me.shell("demo", "--no-prefect", "--json").json
    assert (result["status"], states(result)) == ("ok", THREE_WAYS)
    assert any("made up" in note for note in result["notes"])
    assert any(name.startswith("sync_") for name in result["counters"])
    assert (me.files(), [service.count() for service in me.box.services]) == ({}, [0, 0, 0, 0])
    (scratch,) = tmp_path.glob("gr-pipeline-demo-*")
    assert len(list(scratch.glob("LFS/pdfs/*/*/*.pdf"))) == 11
    site = json.loads((scratch / "export/site/site.json").read_text())
    assert (site["made_up"], site["total"], all(site["changes"].values())) == (True, 54, True)
    assert (site["with_text"] >= 41, site["freshness"]["checked"]["day"]) == (True, site["built_on"])
    assert "This is a demo" in next(scratch.glob("export/site/gr/*.html")).read_text()
    assert (scratch / "export/site/sitemap.xml").exists() and (scratch / "withheld.txt").exists()
    assert any(f"site --serve --root {scratch}" in note for note in result["notes"])
    assert me.type("site", "--root", scratch).code == 0  # as `site --serve` does
    again = json.loads((scratch / "export/site/site.json").read_text())
    assert site["left_off"] == again["left_off"] == 1
    assert (scratch / "export/site/sitemap.xml").exists()
    (pointer,) = [note for note in result["notes"] if "no room" in note]
    oldest = date.fromisoformat(site["text_since"]) - timedelta(days=1)
    assert f"/?gr={oldest:%Y%m%d}" in pointer
    last = me.type("runs", "last", "--root", scratch).out
    assert ("http_404" in last, "error:blocked-url" in last) == (True, True)


def a_wheel(folder):
    (wheel,) = WheelBuilder(str(CHECKOUT)).build(directory=str(folder), versions=["standard"])
    return wheel


def a_git_url(folder):
    """A repository with the checkout's tracked files as they are now, committed or not."""
    (repository := folder / "repository").mkdir()
    for name in git(CHECKOUT, "ls-files").splitlines():
        if (CHECKOUT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, repository / name)
    for command in (["init"], ["add", "--force", "."], ["commit", "--message", "All"]):
        git(repository, *command)
    return f"git+{repository.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("package", [a_wheel, a_git_url])
def test_the_installed_program_works_outside_the_checkout(me, tmp_path, package):
    os.environ |= PLAIN_GIT | me.box.environment() | {"TMPDIR": str(tmp_path)}
    os.environ["PYTHONPATH"] = os.environ["PYTHONPATH"].split(os.pathsep)[0]  # only the network guard
    venv.create(environment := tmp_path / "environment", symlinks=True, with_pip=True)
    python, program = environment / "bin/python", environment / "bin/gr-pipeline"
    # This shares the suite's dependencies, but not its editable install of the checkout.
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "shared.pth").write_text(str(Path(pytest.__file__).parents[1]))
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed", "--no-compile"]
    subprocess.run([python, "-m", "pip", "install", *offline, package(tmp_path)], check=True)
    (home := tmp_path / "home").mkdir()
    where = [python, "-c", "import gr_pipeline; print(gr_pipeline.__file__)"]
    assert subprocess.check_output(where, cwd=home, text=True).startswith(str(packages))

    def run(*arguments):
        return json.loads(subprocess.check_output([program, *arguments, "--json"], cwd=home))

    me.publish(2)
    assert run("init")["status"] == "ok"
    assert run("daily")["counters"]["archive_uploaded"] == 2
    assert states(run("demo", "--no-prefect")) == THREE_WAYS
    assert run("site")["counters"]["rows"] == 2
    assert [
        name for name in ("style.css", "views/gr.js") if not (home / "export/site/assets" / name).exists()
    ] == []
    assert (home / ".prefect/prefect.db").exists()
