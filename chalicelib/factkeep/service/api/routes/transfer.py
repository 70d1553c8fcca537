"""Admin routes for import and export."""

from typing import cast

from factkeep.files.columns import UnknownColumns
from factkeep.service.api.errors import error_response
from factkeep.service.api.routes.projects import PROJECT
from factkeep.service.api.routing import route
from factkeep.service.bootstrap import Service
from factkeep.service.domain.errors import BadInput
from factkeep.service.domain.identity import AdminCaller, ProjectAdmin
from factkeep.service.operations.exporting import BackupRequest, ExportPiece, ExportRequest
from factkeep.service.operations.importing_protocol import (
    ImportReply,
    ImportRequest,
    RestoreRequest,
)


@route("POST", f"{PROJECT}/import")
def import_facts(service: Service, project: ProjectAdmin, body: ImportRequest) -> ImportReply:
    """Check a file of facts, then write it. Repeat with what the reply needs until done."""
    return _advance(service, project.admin, project.project.id, body, confined=True)


@route("POST", "/v1/admin/import")
def import_all(service: Service, admin: AdminCaller, body: RestoreRequest) -> ImportReply:
    """Import a file whose rows may name their projects, such as an export of everything."""
    return _advance(service, admin, body.project or admin.project, body, confined=False)


@route("POST", f"{PROJECT}/export", viewer=True)
def export_facts(service: Service, project: ProjectAdmin, body: ExportRequest) -> ExportPiece:
    """Read the next piece of a file of the project's facts, or of all it holds about a user."""
    return service.exporter.project(project, body)


@route("POST", "/v1/admin/export", viewer=True)
def export_all(service: Service, admin: AdminCaller, body: BackupRequest) -> ExportPiece:
    """Read the next piece of a file of every project, agent and fact."""
    return service.exporter.everything(admin, body)


def _advance(
    service: Service,
    admin: AdminCaller,
    project: str | None,
    body: ImportRequest,
    *,
    confined: bool,
) -> ImportReply:
    try:
        return service.importer.advance(admin, project, body, confined=confined)
    except UnknownColumns as error:
        # With their names, so that a page can offer to leave them out.
        content = {"error": {**error.as_json(), "columns": error.columns}}
        refusal = BadInput(error.message, error.hint, code=error.code)
        return cast(ImportReply, error_response(refusal, content))
