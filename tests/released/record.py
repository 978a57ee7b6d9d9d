"""Records what a release offers into `recorded/`.

Each archive is named for its commit; the rest is of adb1882. Do not record again to make a test pass: a
failure means that users lose something. `classes.json` keeps only the members that the manual shows. To
repeat the recording, copy this folder into a checkout of that commit and run:

    pytest tests/released/record.py
"""

import gr_pipeline
from tests.released import command_line, old_archive, python_api, recordings
from tests.released.tour import Tour
from tests.support.clones import git


def test_record_the_interfaces(me):
    recordings.FOLDER.mkdir(exist_ok=True)
    commands = command_line.commands(me)
    recordings.write("commands", {name: command_line.arguments(me, name) for name in commands})
    recordings.write("make_targets", command_line.make_targets())
    recordings.write("settings", python_api.settings())
    recordings.write("classes", {name: python_api.public_class(name, me) for name in gr_pipeline.__all__})
    recordings.write("flows", {path: python_api.flow(path) for path in python_api.FLOWS})
    recordings.write("json_output", Tour(me).run())
    assert list(recordings.read("json_output")) == commands


def test_record_the_archive(me):
    release = git(command_line.CHECKOUT, "rev-parse", "--short=7", "HEAD").strip()
    old_archive.write(me, release)
    assert len(old_archive.stored_rows(old_archive.folder_of(release))) == len(old_archive.DOCUMENTS)
