"""Routes for a research report's stylesheet and downloads."""

from typing import Literal

from fastapi import APIRouter, Response

from asusual.core.errors import InputError
from asusual.nodes.research.rendering import render_report_files, report_stylesheet
from asusual.ui.state import UserStateDep

router = APIRouter()


@router.get("/static/report.css")
def get_report_stylesheet() -> Response:
    return Response(report_stylesheet(), media_type="text/css")


@router.get("/reports/{run_id}/{suffix}")
def download_report(user_state: UserStateDep, run_id: str, suffix: Literal["md", "html"]) -> Response:
    """Renders the report from the run's result, because the saved files may be on another worker."""
    report = user_state.runs.get(run_id).result.report
    if report is None:
        raise InputError("This run has no report.")
    return Response(
        render_report_files(report)[f".{suffix}"].encode(errors="replace"),
        media_type="text/markdown" if suffix == "md" else "text/html",
        headers={"Content-Disposition": f'attachment; filename="report.{suffix}"'},
    )
