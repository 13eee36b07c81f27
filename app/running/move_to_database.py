"""Moves a user from the home folder's files to the database."""

import secrets

from pydantic import BaseModel

from asusual.core.errors import InputError
from asusual.core.events import ImportReport
from asusual.memory.edits import EDIT, FEEDBACK, HIDDEN
from asusual.memory.intake import Intake
from asusual.memory.ledger import Ledger
from asusual.memory.ledger.copying import copy_checkpoints, copy_history, copy_records
from asusual.memory.runlog import ENDED, RunLog
from asusual.memory.store import UserStore


class Moved(BaseModel):
    folder: str
    events: int
    edits: int
    feedback: int
    runs: int


def move(source: UserStore, target: UserStore) -> Moved:
    """The files are emptied only once the database has committed it all, so a move that was cut short can be repeated.

    They are emptied rather than deleted: what another process writes to them later is there for the next move.
    """
    files, server = source.ledger, target.ledger
    with files.lock("learn"):
        with files.transaction():
            runs = RunLog(source).latest()
            if busy := next(filter(RunLog(source).is_under_way, runs), None):
                raise InputError(f"Run {busy.result.run_id} is under way, so nothing was moved. Wait, or cancel it.")
            moved = Moved(
                folder=source.folder.name,
                events=files.events.count(),
                edits=len(files.records.times(EDIT)) + len(files.records.times(HIDDEN)),
                feedback=len(files.records.times(FEEDBACK)),
                runs=len(runs),
            )
            with server.lock("learn"), server.transaction():
                _copy_events(files, server)
                for run_id in (run.result.run_id for run in runs if run.state != ENDED):
                    if server.records.status("run", run_id) is None:
                        copy_checkpoints(files.checkpoints.of(run_id), server.checkpoints.of(run_id))
                copy_records(files.database, server.database)
            files.events.clear()
            files.records.clear()
            files.unlearn()
            files.set_meta(epoch=secrets.token_hex(8), unshredded="yes")
        # A copy that stayed here would be beyond the reach of forgetting.
        files.checkpoints.clear()
        source.shred()
    target.learn()
    target.index.sync()
    return moved


def _copy_events(files: Ledger, server: Ledger) -> None:
    if server.events.count():
        for _ in Intake(server, [], ImportReport(format="")).take(files.events.scan()):
            pass
        return
    # As they are, so that nothing is embedded again and a model's titles are kept.
    server.unlearn()
    copy_history(files.database, server.database)
    learned = {name: value for name, value in files.meta().items() if name in ("method", "episodes")}
    server.set_meta(**learned, epoch=secrets.token_hex(8))
