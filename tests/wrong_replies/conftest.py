"""One world for all the combinations, which are found by running the commands while tests are collected."""

import random
import tempfile
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.stand_ins import Sandbox
from tests.wrong_replies.rehearsal import Rehearsals
from tests.wrong_replies.scenes import SCENES
from tests.wrong_replies.world import World

_SHARE = 40  # combinations


@contextmanager
def _rehearsed():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        world = World(stack.enter_context(Sandbox()), folder)
        world.install(stack.enter_context(pytest.MonkeyPatch.context()))
        yield Rehearsals(world)


@pytest.fixture(scope="module")
def rehearsals():
    with _rehearsed() as made:
        yield made


def pytest_generate_tests(metafunc):
    if "combination" in metafunc.fixturenames:
        metafunc.parametrize("combination", _chosen(metafunc.config), ids=str)


def _chosen(config):
    if config.getoption("markexpr") == "not slow":  # none would be run, so none is looked for
        return []
    with _rehearsed() as made:
        combinations = [it for command in SCENES for it in made[command].combinations()]
        left_out = sum((made[command].left_out() for command in SCENES), Counter())
    print(f"\n{len(combinations)} combinations. Left out:")
    for rule, count in sorted(left_out.items()):
        print(f"{count:6} {rule}")
    if config.getoption("all_wrong_replies") or config.getoption("keyword"):
        return combinations
    return sorted(random.Random(config.getoption("soak_seed")).sample(combinations, _SHARE))
