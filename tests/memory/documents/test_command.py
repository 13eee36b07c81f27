import json

import pytest
from typer.testing import CliRunner

from asusual import DocumentError
from asusual.cli import cli

from support.command import invoke
from support.papers import OBSERVERS, OUTCOMES, SUBSIDIES, pdf, written

VISITS = "time,url,title\n2025-03-01T10:00:00,https://shop.example/a,Kettle\n2025-03-02T10:00:00,https://shop.example/b,Mug\n"


def test_import_takes_documents_and_histories_together_and_the_profile_is_made_later(papers, server, monkeypatch):
    said = invoke("import", written("visits.txt", VISITS), papers, pdf("scan.pdf", [])).output
    assert "2 entries added" in said
    assert "2 documents added, 1 not read" in said
    assert "scan.pdf: it holds no text" in said
    assert "needs a model" in said
    assert "Discussion: Farm subsidies" in invoke("recall", "paying farmers for results").output

    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    assert "documents: 2" in invoke("documents", "profile", "--estimate").output
    assert not server.requests
    assert f"{OUTCOMES}  from one document only" in invoke("documents", "profile").output

    observers, outcomes = (each["id"][:6] for each in json.loads(invoke("profile", "--json").stdout))
    assert f"“{SUBSIDIES}”\n    Hedgerows and wild bees, Discussion" in invoke("profile", "show", outcomes).output
    invoke("profile", "edit", observers, "Checks twice.")
    invoke("profile", "off", observers)
    invoke("profile", "delete", outcomes)
    listed = invoke("profile").output
    assert "Checks twice.  from 2 documents, in your words, switched off" in listed
    assert OUTCOMES not in listed
    invoke("profile", "reset", observers)

    ponds = next(line for line in invoke("documents").stdout.splitlines() if "ponds.txt" in line).split()[0]
    assert "Forgot 1 document" in invoke("forget", "--id", ponds).output
    assert f"{OBSERVERS}  from one document only" in invoke("profile").output


def test_the_documents_beside_a_history_are_taken_only_when_asked_for(papers):
    written("papers/visits.csv", VISITS)
    assert "its documents are left out" in invoke("import", papers).output
    assert json.loads(invoke("documents", "--json").stdout) == []
    assert "2 documents added" in invoke("documents", "add", papers).output


def test_an_unreadable_document_is_an_error_unless_something_else_went_in():
    locked = str(pdf("locked.pdf", [["Secret"]], encrypt="key"))
    with pytest.raises(DocumentError, match="encrypted"):
        CliRunner().invoke(cli, ["import", locked], catch_exceptions=False)
    report = json.loads(invoke("import", locked, written("visits.csv", VISITS), "--json").stdout)
    assert (report["added"], report["skipped"]) == (2, 1)
