"""Kills a piece of work with SIGKILL just before one of its changes to a bank."""

import os
import signal
import warnings

from sqlalchemy import Engine, event

from latent_store import files

_CHANGES = ("INSERT", "UPDATE", "DELETE")


def was_killed(work, moment):
    """Runs `work` in a fork, which dies before its change of this number. No bank may be open here."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # Of other tests' threads.
        child = os.fork()
    if child:
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -signal.SIGKILL)
        return code != 0
    left = iter(range(moment))

    def count(*_):
        if next(left, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)

    def counting(function):
        return lambda *arguments: (count(), function(*arguments))[1]

    code = 1
    try:
        event.listen(
            Engine, "before_cursor_execute", lambda *given: given[2].startswith(_CHANGES) and count()
        )
        files._write = counting(files._write)
        files.Files.remove = counting(files.Files.remove)
        work()
        code = 0
    finally:
        os._exit(code)
