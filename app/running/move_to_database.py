"""Moves a user's memory from the files in the home folder to a database server."""

import secrets

from pydantic import BaseModel

from asusual.core.errors import InputError
from asusual.core.events import ImportReport
from asusual.memory.database import UserDatabase
from asusual.memory.database.copying import copy_checkpoints, copy_history, copy_records
from asusual.memory.ingestion.event_writer import EventWriter
from asusual.memory.profile.habit_edits import DELETED_HABIT_KIND, FEEDBACK_KIND, HABIT_EDIT_KIND
from asusual.memory.runs.records import ENDED
from asusual.memory.runs.run_log import RunLog
from asusual.memory.store import UserStore


class MoveReport(BaseModel):
    folder: str
    events: int
    edits: int
    feedback: int
    runs: int


def move_user(source: UserStore, target: UserStore) -> MoveReport:
    """Copies everything from `source` to `target`, empties `source`, and returns the counts.

    The files are emptied only after the server has committed, so an interrupted move can be repeated. They are emptied
    rather than deleted, so that anything another process writes to them later is there for the next move.
    """
    files, server = source.database, target.database
    with files.lock("learn"):
        with files.transaction():
            runs = RunLog(source).latest()
            if busy := next(filter(RunLog(source).is_in_progress, runs), None):
                raise InputError(f"Run {busy.result.run_id} is under way, so nothing was moved. Wait, or cancel it.")
            moved = MoveReport(
                folder=source.folder.name,
                events=files.events.count(),
                edits=len(files.records.updated_times(HABIT_EDIT_KIND))
                + len(files.records.updated_times(DELETED_HABIT_KIND)),
                feedback=len(files.records.updated_times(FEEDBACK_KIND)),
                runs=len(runs),
            )
            with server.lock("learn"), server.transaction():
                _copy_events(files, server)
                for run_id in (run.result.run_id for run in runs if run.state != ENDED):
                    if server.records.status("run", run_id) is None:
                        copy_checkpoints(files.checkpoints.for_run(run_id), server.checkpoints.for_run(run_id))
                copy_records(files.engine, server.engine)
            files.events.clear()
            files.records.clear()
            files.clear_learned()
            files.set_meta(epoch=secrets.token_hex(8), unshredded="yes")
        # `forget` would not reach a copy that was left in the files.
        files.checkpoints.clear()
        source.purge_deleted()
    target.learn()
    target.index.sync()
    return moved


def _copy_events(files: UserDatabase, server: UserDatabase) -> None:
    """Merges the events into the server's history or, if that is empty, copies the tables."""
    if server.events.count():
        for _ in EventWriter(server, [], ImportReport(format="")).store_events(files.events.scan()):
            pass
        return
    # Copying the tables unchanged avoids embedding everything again, and keeps the titles that a model wrote.
    server.clear_learned()
    copy_history(files.engine, server.engine)
    learned = {name: value for name, value in files.meta().items() if name in ("method", "episodes")}
    server.set_meta(**learned, epoch=secrets.token_hex(8))
