"""The workspace's own settings choose its destinations, however the program is started."""

import os

import pytest

from gr_pipeline.context import Context
from gr_pipeline.stages.run_all import RunAll
from tests.support.archivist import Archivist
from tests.support.rows import new_row
from tests.support.syncing import add_pdfs, write


@pytest.fixture
def production(me, monkeypatch):
    """The current folder, whose `.env` names the sandbox's dataset."""
    production = Archivist(me.root.with_name("production"), me.box)
    production.put(new_row())
    settings = f"GR_HF_REPO={me.env['GR_HF_REPO']}\nGR_HEARTBEAT_URL={me.box.hub.url}/ping\nGR_PAGE_TRIES=7\n"
    write(production, ".env", settings.encode())
    me.unset("GR_HF_REPO", "GR_ROOT")
    monkeypatch.chdir(production.root)
    return production


@pytest.mark.parametrize(("own", "code"), [(b"GR_HF_REPO=someone/trial\n", 1), (b"GR_HF_REPO=\n", 2)])
def test_a_trial_that_is_synced_from_the_production_folder_stays_out_of_its_dataset(
    me, production, own, code
):
    write(me, ".env", own)
    add_pdfs(me, 1)
    assert (me.type("sync-hf", "--root", me.root).code, me.box.hub.files) == (code, {})


def test_every_way_in_agrees_and_the_process_still_wins(me, production):
    write(me, ".env", b"GR_HF_REPO=someone/trial\n")

    def seen():
        Context.from_env()  # the production archive, earlier in the same process
        contexts = [RunAll([me.root]).workflows[str(me.root)].context, Context.from_env(me.root)]
        os.environ["GR_ROOT"] = str(me.root)  # as for a flow, which takes no root
        contexts.append(Context.from_env())
        del os.environ["GR_ROOT"]
        return {(it.settings.hf_repo, it.settings.heartbeat_url, it.settings.page_tries) for it in contexts}

    assert seen() == {("someone/trial", None, 7)}
    os.environ["GR_PAGE_TRIES"] = "2"
    assert seen() == {("someone/trial", None, 2)}


def test_another_archives_keys_do_not_turn_uploads_on(me, production):
    keys = "".join(f"{name}={me.env[name]}\n" for name in ("IA_ACCESS_KEY", "IA_SECRET_KEY"))
    write(production, ".env", keys.encode())
    me.unset("IA_ACCESS_KEY", "IA_SECRET_KEY")
    me.publish(1)
    assert me.type("daily", "--root", me.root, "--no-prefect").code == 0
    assert me.type("run-all", me.root, "--no-prefect").code == 0
    assert (len(me.records), me.box.archive.items) == (1, {})
    write(me, "archive.toml", b'source = "federal-register"\n')  # which says itself where it publishes
    assert Context.from_env(me.root).settings.ia_credentials


def test_the_env_of_a_folder_that_is_no_archive_still_names_the_dataset(me, production):
    next(production.workspace.ledger.glob("*.jsonl")).unlink()  # as in a checkout
    assert Context.from_env(me.root).settings.hf_repo == me.box.hub.repo_id


def test_a_folder_to_restore_into_has_its_own_env_too(me, production):
    (new := me.root.with_name("new")).mkdir()
    assert Context.from_env(new).settings.hf_repo == me.box.hub.repo_id
    (new / ".env").write_text("GR_HF_REPO=someone/other\n")
    assert Context.from_env(new).settings.hf_repo == "someone/other"
