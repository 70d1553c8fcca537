"""The main flows on DynamoDB, whose lists may be behind what was just written."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from factkeep.service.storage.dynamodb import DynamoTable
from factkeep.service.storage.schema import create_table
from tests.console.driver import P, add, stored
from tests.promises.faults import Wire
from tests.support.site import refused


@pytest.fixture
def store():
    return "dynamodb"


@pytest.fixture
def wire(aws):
    return Wire(aws)


@pytest.fixture
def table(settings, wire):
    create_table(wire.plain, settings.table)
    table = DynamoTable(wire.client, settings.table)
    yield table
    wire.plain.delete_table(TableName=settings.table)
    table.close()


def test_records_are_added_edited_restored_and_erased(visit, site, admin, ivan, wire, table):
    add(admin, "hours", "9 to 18")
    ivan.save("city", "Казань")
    pinned = site.issue(role="agent", project="default", agent="bot", user="ivan")
    with ExitStack() as exits:
        wire.freeze_indexes(exits, table)
        ivan.save("pet", "кот")
        ui = visit()
        ui.press("Memory")
        ui.field("Key").fill("phone")
        ui.press("Add")
        expect(ui.row("phone")).to_be_visible()
        assert "phone" not in stored(admin), "the index did not lag"
        ui.press("Edit: phone")
        ui.field("Value").fill("123")
        ui.press("Save")
        expect(ui.row("phone")).to_contain_text("123")
        ui.press("History: phone")
        ui.press("Restore")
        ui.confirm("Restore")
        expect(ui.row("phone")).to_contain_text("(empty)")

        ivan.save("city", "Самара")
        ui.press("Delete: city")
        ui.press("Delete")
        expect(ui.question).to_contain_text("Самара")
        ui.confirm("Cancel")
        ui.press("Delete: hours")
        ui.confirm("Delete")
        ui.press("Search")
        expect(ui.row("city")).to_contain_text("Самара")
        expect(ui.row("hours")).to_have_count(0)

        ui.go("agent-view", agent="bot", user="ivan")
        ui.role("region", "Facts").get_by_text("pet").click()
        ui.role("link", "Open the record").click()
        expect(ui.field("Value", ui.dialog)).to_have_value("кот")
        ui.go("user-data", user="ivan")
        ui.press("Erase this user")
        ui.field("To confirm, type ivan").fill("ivan")
        ui.confirm("Erase")
        ui.shows("Records deleted: 2.")
        refused(pinned.tool("list_memories"), 401)
        wire.stale_copy = None

    ui.go("deleted")
    ui.press("Restore: hours")
    ui.shows("Nothing was deleted recently")
    assert {fact["key"] for fact in admin.get(f"{P}/facts")["facts"]} == {"hours", "phone"}
