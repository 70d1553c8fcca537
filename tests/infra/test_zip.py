"""The built zip, on its own Python, behind gateway events, under its deployed role."""

import io
import json
import re
import time

import boto3
import pytest

from factkeep.cli import main as factkeep
from factkeep.client.transfer import export_file, import_file
from tests.infra.runtime import SCHEDULED, gateway_event, queue_event, stream_event
from tests.support.site import ok, refused

pytestmark = pytest.mark.xdist_group("infra")

REGION, STACK = "us-east-1", "factkeep-zip"
PROJECT = "/v1/admin/projects/default"


@pytest.fixture(scope="module")
def tenant(make_team, built):
    return make_team().add("zip", REGION, 'log_level = "INFO"', package=built.zip.parent)


@pytest.fixture
def maintain(cloud):
    return lambda: cloud.function(REGION, STACK, "Maintenance").invoke(SCHEDULED)


def test_the_four_tools_answer(tenant):
    olga = tenant.ivan.at("ольга#1", "chat")
    assert olga.save("favorite_color", {"цвет": "синий"})["status"] == "created"
    assert olga.value("favorite_color") == {"цвет": "синий"}
    assert olga.retrieve("favourite_colour")["similar"][0]["key"] == "favorite_color"
    assert olga.keys() == ["favorite_color"]
    assert olga.delete("favorite_color")["deleted"] is True


def test_search_finds_by_meaning_with_the_model_inside(tenant, cloud):
    petr = tenant.ivan.at("petr", "chat")
    for key, value in {"job": "nurse", "allergy": "peanuts", "car": "old Volvo"}.items():
        petr.save(key, value, check_similar=False)

    def stored(prefix):
        items = boto3.client("dynamodb", REGION).scan(TableName=STACK)["Items"]
        return [(i["pk"]["S"], i["sk"]["S"]) for i in items if i["sk"]["S"].startswith(prefix)]

    worker, before = cloud.function(REGION, STACK, "Worker"), len(stored("v#"))
    assert worker.invoke(stream_event(stored("l#"))) == {"finished": True}
    assert len(stored("v#")) >= before + 3
    message = json.dumps({"queue": "expire", "jobs": stored("f#")})
    assert worker.invoke(queue_event(message)) == {"finished": True}
    found = petr.list(query="на какой машине он ездит")
    assert (found["facts"][0]["key"], found["search"], found["pending"]) == ("car", "hybrid", 0)


def test_mcp_answers(tenant):
    def call(method, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return tenant.ivan.post("/mcp", request)["result"]

    client = {"name": "test", "version": "1"}
    opened = call("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
    assert opened["protocolVersion"] == "2025-11-25"
    call("tools/call", name="save_memory", arguments={"key": "tea", "value": "зелёный"})
    assert tenant.ivan.value("tea") == "зелёный"


def test_the_console_and_all_its_files_load_under_the_stage(tenant, task_root):
    page = tenant.http.get(tenant.url.rstrip("/"), follow_redirects=True)
    assert page.url == tenant.url and page.headers["Content-Type"].startswith("text/html")
    links = re.findall(r'(?:src|href)="([^"#]+)"', page.text)
    folder = task_root / "chalicelib/factkeep/service"
    scripts = [path.relative_to(folder).as_posix() for path in folder.glob("console/**/*.js")]
    assert links and scripts
    for link in {*links, *scripts}:
        assert tenant.http.get(page.url.join(link)).status_code == 200, link


def test_a_spreadsheet_goes_out_and_comes_back(tenant):
    for project in ("out", "back"):
        ok(tenant.admin.send("PUT", f"/v1/admin/projects/{project}", {}))
    fact = {"scope": "project", "key": "офис", "value": "Казань"}
    tenant.admin.post("/v1/admin/projects/out/facts", fact)
    export_file(tenant.admin.post, sheet := io.BytesIO(), project="out", format="xlsx")
    sheet.seek(0)
    assert import_file(tenant.admin.post, sheet, project="back").ok
    [copy] = tenant.admin.get("/v1/admin/projects/back/facts", q="ОФИ")["facts"]
    assert fact.items() <= copy.items()


@pytest.mark.parametrize("store", ["sqlite"])
def test_a_local_folder_moves_to_the_stack(tenant, site, tmp_path, monkeypatch):
    site.agent("moved").at("ivan").save("city", "Казань")
    file = str(tmp_path / "all.jsonl")
    steps = {site: ["export", "--all", "-o", file], tenant.site: ["import", file, "--overwrite"]}
    for where, command in steps.items():
        monkeypatch.setenv("FACTKEEP_URL", where.url)
        monkeypatch.setenv("FACTKEEP_KEY", where.admin.key)
        assert factkeep(command) == 0
    agent = tenant.site.issue(role="agent", project="moved", agent="bot")
    assert agent.at("ivan").value("city") == "Казань"


def test_strange_requests_get_the_products_own_errors(tenant):
    refused(tenant.ivan.send("POST", "/v1/admin"), 404, "not_found")
    refused(tenant.ivan.send("PATCH", "/health"), 405, "method_not_allowed")
    refused(tenant.ivan.send("DELETE", "/"), 405, "method_not_allowed")
    refused(tenant.ivan.send("POST", "/v1/tools/save_memory", b'{"key":"a","value":"\xff"}'), 400)
    refused(tenant.ivan.send("POST", "/v1/tools/save_memory", b" " * (4 * 2**20 + 1)), 413)
    twice = [*tenant.ivan.headers.items(), ("x-user-id", "olga")]
    reply = tenant.http.post("/v1/tools/list_memories", headers=twice)
    assert "came twice" in refused(reply, 400)
    assert "/v1/tokens" in tenant.ivan.get("/openapi.json")["paths"]


def test_an_event_with_no_headers_is_answered(tenant, cloud):
    event = gateway_event(["/health"], "GET", "/api/health")
    reply = cloud.function(REGION, STACK, "APIHandler").invoke(event)
    assert (reply["statusCode"], json.loads(reply["body"])) == (200, {"status": "ok"})


def test_logs_and_metrics_are_json_and_hold_nothing_that_was_sent(tenant, maintain, function_log):
    before = function_log.stat().st_size
    caller = tenant.ivan.at("private-user", "private-thread")
    caller.save("private-key", "private-value")
    caller.list(query="private-query")
    tenant.admin.get(f"{PROJECT}/facts", q="private-part", user="private-user")
    caller.send("GET", "/private-path")
    maintain()
    log = function_log.read_bytes()[before:].decode()
    assert not re.search("private-|fk_", log)
    lines = [json.loads(line) for line in log.splitlines()]
    assert "/v1/admin/projects/{project}/facts" in {line.get("route") for line in lines}
    measured = {
        (group["Namespace"], line[group["Dimensions"][0][0]], metric["Name"])
        for line in lines
        for group in line.get("_aws", {}).get("CloudWatchMetrics", ())
        for metric in group["Metrics"]
    }
    assert measured == {("factkeep", "zip", "Duration"), ("factkeep", "zip", "Behind")}


def test_the_role_allows_what_the_service_uses_and_no_more(tenant, maintain, cloud):
    cloud.used.clear()
    anna = tenant.ivan.at("anna", "chat")
    anna.save("mood", "calm")
    anna.save("mood", "busy")
    anna.save("note", "short-lived", ttl_seconds=1)
    expired = time.monotonic() + 1
    maintain()
    anna.delete("mood")
    tenant.admin.get(f"{PROJECT}/facts")
    # A search turns to `by_key` only after many facts that do not match.
    rows = "\n".join(json.dumps({"key": f"k{number}", "value": "v"}) for number in range(45))
    rows = io.BytesIO(rows.encode())
    assert import_file(tenant.admin.post, rows, project="default", scope="user", user="anna").ok
    tenant.admin.get(f"{PROJECT}/facts", q="no such key", limit=1)
    time.sleep(max(0, expired - time.monotonic()))
    maintain()
    tenant.admin.until_done("POST", f"{PROJECT}/erase", {"user": "anna"})
    assert cloud.used[STACK] == cloud.allowed(STACK)


def test_the_role_opens_no_other_tenants_table(tenant, cloud):
    assert {resource.split("/")[0] for _, resource in cloud.allowed(STACK)} == {STACK}
