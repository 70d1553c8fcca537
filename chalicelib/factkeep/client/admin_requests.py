"""The paths of admin routes, and the plans that most admin calls follow."""

from collections.abc import Iterable, Mapping
from functools import cache
from itertools import islice
from typing import Any, TypeVar, cast

from msgspec import defstruct

from factkeep.client.base import escape, query_of, time_text
from factkeep.client.exact import encode
from factkeep.client.plans import Call, PagePlan, Plan

T = TypeVar("T")
_LARGEST_PAGE = 200


def project_path(project: str) -> str:
    return f"/v1/admin/projects/{escape('project id', project)}"


def fact_path(project: str, fact_id: str) -> str:
    return f"{project_path(project)}/facts/{escape('fact id', fact_id)}"


def keyed_write(method: str, path: str, fields: Mapping[str, Any]) -> Call:
    times = {
        name: time_text(fields[name]) for name in ("expires_at", "happened_at") if name in fields
    }
    return Call(method, path, encode({**fields, **times}), keyed=True)


def ask(kind: type[T], call: Call) -> Plan[T]:
    result: T = (yield call).read(kind)
    return result


def for_each_id(
    path: str, given_ids: Iterable[str], kind: type[T], versions: Mapping[str, str] | None = None
) -> Plan[list[T]]:
    """Posts any number of ids, in batches, and gathers the result of each."""
    ids, reply_type = iter(given_ids), _page_type("results", cast(Any, kind))
    results: list[T] = []
    while batch := list(islice(ids, _LARGEST_PAGE)):
        body: dict[str, Any] = {"ids": batch}
        if versions:
            body["expected_versions"] = {one: versions[one] for one in batch if one in versions}
        results += (yield keyed_write("POST", path, body)).read(reply_type).results
    return results


def pages(path: str, field: str, kind: type[T], **filters: Any) -> PagePlan[T]:
    page_type = _page_type(field, cast(Any, kind))

    def page(cursor: str | None) -> Plan[tuple[list[T], str | None]]:
        query = query_of({**filters, "limit": _LARGEST_PAGE, "cursor": cursor})
        reply = (yield Call("GET", path, query=query)).read(page_type)
        return getattr(reply, field), reply.next_cursor

    return page


@cache
def _page_type(field: str, kind: Any) -> type:
    return defstruct("Page", [(field, list[kind]), ("next_cursor", str | None, None)])
