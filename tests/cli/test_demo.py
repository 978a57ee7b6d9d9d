"""The demo, in a checkout and installed."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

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
    assert any(f"site --serve --root {scratch}" in note for note in result["notes"])


@pytest.mark.slow
def test_the_wheel_works_outside_the_checkout(me, tmp_path):
    (wheel,) = WheelBuilder(str(CHECKOUT)).build(directory=str(tmp_path), versions=["standard"])
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "zipfile", "-e", wheel, site], check=True)
    # Without `site`, Python sees the dependencies but not the checkout's editable install.
    paths = [os.environ["PYTHONPATH"], str(site), str(Path(pytest.__file__).parents[1])]
    env = os.environ | me.box.environment() | {"PYTHONPATH": os.pathsep.join(paths), "TMPDIR": str(tmp_path)}
    (home := tmp_path / "home").mkdir()

    def run(command):
        program = "import sitecustomize, sys; from gr_pipeline.cli import main; sys.exit(main())"
        return json.loads(
            subprocess.check_output(
                [sys.executable, "-S", "-c", program, command, "--json"], env=env, cwd=home
            )
        )

    me.publish(2)
    assert run("init")["status"] == "ok"
    assert run("daily")["counters"]["archive_uploaded"] == 2
    assert states(run("demo")) == THREE_WAYS
    assert run("site")["counters"]["rows"] == 2
    assert [
        name for name in ("style.css", "views/gr.js") if not (home / "export/site/assets" / name).exists()
    ] == []
    assert (home / ".prefect/prefect.db").exists()
