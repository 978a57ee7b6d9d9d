"""Every kind of request that a command makes is answered wrongly, in every way that can apply to it."""

import pytest

from tests.wrong_replies.scenes import SCENES
from tests.wrong_replies.trial import Trial

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("command", SCENES)
def test_the_scene_settles_with_real_replies(rehearsals, command):
    trial = Trial(rehearsals[command]).run()
    if trial.findings:
        pytest.fail(trial.report(), pytrace=False)


def test_the_promises_hold(rehearsals, combination, pytestconfig):
    rehearsal = rehearsals[combination.command]
    target = rehearsal.target(combination, pytestconfig.getoption("soak_seed"))
    trial = Trial(rehearsal, combination, target).run()
    if not trial.wrong_replies:  # which GR serves as a witness depends on the order of threads
        trial = Trial(rehearsal, combination).run()
    assert trial.wrong_replies, "The run did not make the request that its rehearsal made."
    if trial.findings:
        pytest.fail(trial.report(), pytrace=False)
