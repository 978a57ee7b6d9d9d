"""Real processes that start in milliseconds, for tests that kill hundreds of them."""

import logging
import multiprocessing
import resource
import sys

from gr_pipeline.context import Context
from gr_pipeline.errors import GRError
from gr_pipeline.ledger import writer
from gr_pipeline.run import session as run
from gr_pipeline.settings import Settings
from gr_pipeline.stages.workflow import Workflow

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    [__name__, "gr_pipeline.holders.archive_org.client", "huggingface_hub.hf_api"]
)
BUG = 70


def start(me, work, *arguments):
    process = _processes.Process(target=_main, args=(me.env, me.clock, work, arguments))
    process.start()
    return process


def _main(env, clock, work, arguments):
    logging.getLogger("gr_pipeline").addHandler(logging.NullHandler())
    try:
        code = work(Context(Settings.from_env(env), clock), *arguments).exit_code
    except GRError:
        code = 1
    except Exception:
        logging.basicConfig()
        logging.exception("A command raised")
        code = BUG
    sys.exit(code)


def workflow(context, mode, job=None):
    return Workflow(context, mode, job).run()


def saving_all_the_time(context, mode, rewrite_per_save=writer.REWRITE_PER_SAVE):
    writer.REWRITE_PER_SAVE = rewrite_per_save
    run.SAVE_EVERY = run.SAVE_MONTHLY_EVERY = 0
    return workflow(context, mode)


def on_a_disk_that_holds(context, mode, size):
    """Writes beyond `size` bytes of any file fail halfway, as on a full disk."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    return workflow(context, mode)
