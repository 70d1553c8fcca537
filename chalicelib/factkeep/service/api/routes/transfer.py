"""Admin routes for import and export."""

from typing import cast

from factkeep.service.api.errors import error_response
from factkeep.service.api.routes.projects import PROJECT
from factkeep.service.api.routing import route
from factkeep.service.bootstrap import Service
from factkeep.service.domain.errors import BadInput
from factkeep.service.domain.identity import AdminCaller, ProjectAdmin
from factkeep.service.operations.exporting import BackupRequest, ExportPiece, ExportRequest
from factkeep.service.operations.importing.protocol import (
    ImportReply,
    ImportRequest,
    RestoreRequest,
)
from factkeep.service.operations.importing.uploads import (
    ReadReply,
    ReadRequest,
    UnreadableFile,
    read_upload,
)


@route("POST", f"{PROJECT}/import")
def import_facts(service: Service, project: ProjectAdmin, body: ImportRequest) -> ImportReply:
    """Check a batch of records, and write it if none is bad."""
    with service.maintenance.transfer():
        return service.importer.batch(project.admin, project.project.id, body, confined=True)


@route("POST", "/v1/admin/import")
def import_all(service: Service, admin: AdminCaller, body: RestoreRequest) -> ImportReply:
    """Import a batch of records that may name their projects, as a full backup's do."""
    with service.maintenance.transfer():
        return service.importer.batch(admin, body.project or admin.project, body, confined=False)


@route("POST", f"{PROJECT}/export", viewer=True)
def export_facts(service: Service, project: ProjectAdmin, body: ExportRequest) -> ExportPiece:
    """Read the next piece of a file of the project's facts, or of all it holds about a user."""
    with service.maintenance.transfer():
        return service.exporter.project(project, body)


@route("POST", "/v1/admin/export", viewer=True)
def export_all(service: Service, admin: AdminCaller, body: BackupRequest) -> ExportPiece:
    """Read the next piece of a file of every project, agent and fact."""
    with service.maintenance.transfer():
        return service.exporter.everything(admin, body)


@route("POST", "/v1/admin/import/read")
def read_file(admin: AdminCaller, body: ReadRequest) -> ReadReply:
    """Turn a CSV, XLSX or JSON file into batches of records to import. Nothing is stored."""
    try:
        return read_upload(body)
    except UnreadableFile as error:
        content = {"error": {**error.as_json(), "columns": error.columns}}
        refusal = BadInput(error.message, error.hint, code=error.code)
        return cast(ReadReply, error_response(refusal, content))
