"""The tasks of `publish=True`."""

from typing import get_args

from gr_pipeline.ledger.due import Mode
from gr_pipeline.publish import steps
from tasks.stage_task import StageTask

# For `publish=True`. `flow_session` calls them once the stages have released the lock.
PUBLISH_TASKS = tuple(StageTask(step.__name__, get_args(Mode), step) for step in steps.PUBLISH_STEPS)
