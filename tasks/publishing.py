"""The tasks of `publish=True`. `flow_session` calls them once the stages have released the lock."""

from typing import get_args

from gr_pipeline.commands import publish
from gr_pipeline.domain.due import Mode
from tasks.stage_task import StageTask

PUBLISH_TASKS = tuple(StageTask(step.__name__, get_args(Mode), step) for step in publish.PUBLISH_STEPS)
