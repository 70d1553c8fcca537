"""What an import does to the store."""

import json
import threading

import pytest

from factkeep import BadInput, Forbidden, NotFound
from factkeep.service.domain.clock import iso
from tests.support.site import refused
from tests.support.stores import holds, rows

P = "/v1/admin/projects/default"
sqlite_only = pytest.mark.parametrize("store", ["sqlite"])


def fact(key, value="v", **more):
    return {"user": "ivan", "key": key, "value": value, **more}


def outcomes(report):
    names = ("created", "updated", "unchanged", "skipped", "expired", "bad")
    return {name: count for name in names if (count := getattr(report.counts, name))}


def test_imported_facts_reach_agents_with_the_defaults(files, ivan):
    files.load([fact("city", "живёт в Казани"), {"scope": "project", "key": "hours", "value": 9}])

    city, hours = ivan.retrieve("city")["fact"], ivan.retrieve("hours")["fact"]
    assert (city["scope"], city["source"], city["locked"]) == ("user", "system", False)
    assert (hours["scope"], hours["value"], hours["locked"]) == ("project", 9, True)
    assert ivan.keys(query="казань") == ["city"]


def test_a_dry_run_foretells_the_counts_and_writes_nothing(files, ivan, table):
    ivan.save("same", "v")
    ivan.save("other", "old")
    file = [fact("same"), fact("other"), fact("new"), fact("new"), fact("other")]
    file.append(fact("gone", expires_at="2001-01-01"))
    before = rows(table)

    dry = files.load(file, dry_run=True)

    assert not dry.written and sorted(rows(table)) == sorted(before)
    assert outcomes(dry) == {"created": 1, "unchanged": 2, "skipped": 2, "expired": 1}
    assert files.load(file).counts == dry.counts
    assert files.values() == {"same": "v", "other": "old", "new": "v"}


def test_overwrite_keeps_history_and_what_the_row_leaves_out(files, ivan):
    ivan.save("city", "Москва", description="home", memory_type="episodic", confidence=0.4)
    file = [fact("city", "Казань", created_at="2020-01-01")]

    assert outcomes(files.load(file, overwrite=True)) == {"updated": 1}
    assert outcomes(files.load(file, overwrite=True)) == {"unchanged": 1}

    [now] = files.admin.facts("default")
    assert (now.description, now.memory_type, now.confidence) == ("home", "episodic", 1.0)
    history = [(r.action, r.value) for r in files.admin.history("default", now.id)]
    assert history == [("imported", "Казань"), ("created", "Москва")]


def test_replacing_an_expired_fact_forgets_its_history(files, ivan, clock, table):
    ivan.save("pin", "first-secret")
    ivan.save("pin", "second-secret", ttl_seconds=5)
    clock.advance(10)

    assert outcomes(files.load([fact("pin", "new")])) == {"created": 1}

    assert ivan.value("pin") == "new"
    assert not holds(table, "first-secret") and not holds(table, "second-secret")


def test_erasure_blanks_imported_authors(files, table):
    def by(project, user="zoya-the-author"):
        return {"updated_by": {"role": "agent", "project": project, "agent": "a", "user": user}}

    files.load(
        [
            {"scope": "project", "key": "a", "value": 1, **by("the-old-name")},
            {"scope": "organization", "key": "b", "value": 1, **by("default")},
            {"scope": "organization", "key": "c", "value": 1, **by("no-such-project")},
            fact("d", **by("default")),
        ]
    )
    authors = {f.key: f.updated_by.user for f in files.admin.facts("default")}
    assert authors == {"a": "zoya-the-author", "b": "zoya-the-author", "c": None, "d": None}

    files.admin.erase("default", "zoya-the-author")

    assert not holds(table, "zoya-the-author")


def test_a_batch_is_cut_to_fit_the_stores_transactions(files, table, monkeypatch):
    write, sent = table.write, []
    monkeypatch.setattr(table, "write", lambda writes: (sent.append(writes), write(writes)))
    monkeypatch.setattr(table, "max_writes", 12)
    monkeypatch.setattr(table, "max_write_bytes", 100_000)

    def file(mark):
        author = {"updated_by": {"role": "agent", "user": "u"}}
        wide = [fact("k", mark, user=f"u{number}") for number in range(5)]
        deep = [{"scope": "project", "key": f"k{n}", "value": mark, **author} for n in range(6)]
        return wide + deep + [fact(f"big{n}", mark * 40_000) for n in range(3)]

    assert outcomes(files.load(file("a"))) == {"created": 14}
    assert outcomes(files.load(file("b"), overwrite=True)) == {"updated": 14}
    assert [record["value"][0] for record in files.records()] == ["b"] * 14
    assert 9 <= max(map(len, sent)) <= 12
    assert max(sum(len(each.item.body) for each in writes) for writes in sent) <= 100_000


def test_a_fact_saved_during_the_import_is_not_overwritten(files, ivan, service, monkeypatch):
    commit = service.writer.commit

    def agent_comes_first(*arguments):
        monkeypatch.setattr(service.writer, "commit", commit)
        ivan.save("b", "the agent's")
        return commit(*arguments)

    monkeypatch.setattr(service.writer, "commit", agent_comes_first)

    assert outcomes(files.load([fact("a"), fact("b")])) == {"created": 1, "skipped": 1}
    assert files.values() == {"a": "v", "b": "the agent's"}


@sqlite_only
def test_every_bad_row_is_named_and_nothing_is_written(files):
    lines = {
        '{"user": "a", "key": "fine", "value": 1}': None,
        "": None,
        '{"user": "a", "key": "k", "value": }': "bad_json",
        '{"user": "a", "key": "k"}': "value_required",
        '{"user": "a", "value": 1}': "no `key`",
        '{"key": "k", "value": 1}': "scope_required",
        '{"scope": "thread", "key": "k", "value": 1}': "thread_required",
        '{"scope": "project", "user": "a", "key": "k", "value": 1}': "cannot have a `user`",
        '{"scope": "team", "key": "k", "value": 1}': "thread, user, project, organization",
        '{"scope": "project", "user_id": "a", "key": "k", "value": 1}': "`user_id`",
        '{"user": "a", "key": "a\\nb", "value": 1}': "control characters",
        '{"user": "", "key": "k", "value": 1}': "`user` has 0 bytes",
        '{"user": "a", "key": "k", "value": 1, "confidence": 2}': "between 0 and 1",
        '{"user": "a", "key": "k", "value": 1, "expires_at": "03/04/2040"}': "either number",
        '{"user": "a", "key": "k", "value": "\\ud800"}': "bad_json",
        '{"format": 3, "brand_new": 1}': "unknown_format",
        '{"project": "nowhere", "user": "a", "key": "k", "value": 1}': "other_project",
        json.dumps(fact("k", "x" * 300_000)): "too_large",
        '{"user": "a", "key": "k", "value": %s}' % ("[" * 70 + "]" * 70): "64 levels",
        '{"user": "a", "key": "k", "value": %s}' % ("[" * 9000 + "]" * 9000): "64 levels",
        '{"user": "a", "key": " fine", "value": 2}': "duplicate: The same fact is in row 1,",
        '{"user": "a", "key": "k", "value": "raw\ttab"}': "bad_json",
        "[1]": "object",
    }

    problems = files.problems("\n".join(lines))

    expected = {row: cause for row, cause in enumerate(lines.values(), 1) if cause}
    assert problems.keys() == expected.keys()
    assert [problems[row] for row in expected if expected[row] not in problems[row]] == []
    assert files.values() == {}


@sqlite_only
def test_only_the_first_thousand_problems_are_listed(files):
    report = files.load("key,value\n" + "k,v\n" * 1_500)

    assert (report.counts.bad, len(report.problems), report.ok) == (1_500, 1_000, False)


@sqlite_only
def test_defaults_fill_only_absent_fields(files):
    file = [{"key": "a", "value": 1}, fact("b"), {"scope": "user", "key": "c", "value": 1}]
    files.load([*file, fact("d", thread="t")], scope="project", user="petr")

    places = {r["key"]: (r["scope"], r["user"]) for r in files.records()}
    assert places == {
        "a": ("project", None),
        "b": ("user", "ivan"),
        "c": ("user", "petr"),
        "d": ("thread", "ivan"),
    }


@sqlite_only
def test_texts_that_look_like_other_things_stay_texts(files):
    files.load([fact("1.0", "null", user="007", description="null"), fact("n", user=7)])

    found = {(r["user"], r["key"], r["value"], r["description"]) for r in files.records()}
    assert found == {("007", "1.0", "null", "null"), ("7", "n", "v", None)}


@sqlite_only
def test_an_expiry_may_be_given_in_seconds(files, clock):
    earliest = iso(clock() + 60)
    files.load([fact("k", ttl_seconds=60)])

    assert earliest < files.records()[0]["expires_at"] < iso(clock() + 60)


@sqlite_only
def test_duplicates_are_found_however_far_apart(files, small_batches):
    file = [fact(f"k{number}") for number in range(120)]

    problems = files.problems([*file, fact("k3"), fact("k0", "other"), fact("k77", "other")])

    assert list(problems) == [122, 123]
    assert "row 1," in problems[122] and "row 78," in problems[123]
    assert outcomes(files.load(file + file, dry_run=True)) == {"created": 120, "unchanged": 120}


@sqlite_only
@pytest.mark.parametrize("stop_after", [1, 4])
def test_an_interrupted_import_is_finished_by_running_it_again(files, small_batches, stop_after):
    file, steps = [fact(f"k{number}") for number in range(60)], []

    def interrupt(step):
        steps.extend([step] if step.phase == "write" and step.counts.created else [])
        if len(steps) == stop_after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        files.load(file, on_progress=interrupt)
    done = len(files.values())

    assert 0 < done < 60
    assert outcomes(files.load(file)) == {"created": 60 - done, "unchanged": done}


@sqlite_only
def test_requests_that_are_sent_twice_lose_and_double_nothing(files, small_batches):
    post = files.post
    files.post = lambda path, body: post(path, body) and post(path, body)

    files.load([fact(f"k{number}") for number in range(20)], overwrite=True)

    facts = list(files.admin.facts("default"))
    assert len(facts) == 20 and len(files.requests) == 12
    assert {len(list(files.admin.history("default", each.id))) for each in facts} == {1}


@sqlite_only
def test_a_file_larger_than_a_request_goes_in_and_out(files):
    file = [fact(f"k{number}", f"{number} " + "я" * 5_000) for number in range(600)]

    assert outcomes(files.load(file)) == {"created": 600}
    assert files.values() == {line["key"]: line["value"] for line in file}


@sqlite_only
def test_a_batch_of_plain_records_takes_one_request(admin):
    reply = admin.post(f"{P}/import", {"records": [fact("a"), fact("a"), fact("a", "other")]})

    assert reply["written"] and reply["counts"]["created"] == 1
    assert [result["status"] for result in reply["results"]] == ["created", "unchanged", "skipped"]


@sqlite_only
def test_a_batch_with_a_bad_record_writes_nothing(admin, files):
    reply = admin.post(f"{P}/import", {"records": [fact("a"), fact("b", confidence=[]), 5]})

    assert [result["status"] for result in reply["results"]] == ["valid", "bad", "bad"]
    assert reply["results"][1]["problem"]["field"] == "confidence"
    assert not reply["written"] and files.values() == {}


@sqlite_only
def test_a_state_serves_only_its_own_import(admin):
    state = admin.post("/v1/admin/import", {"records": []})["state"]

    for given in (state, "junk"):
        body = {"records": [], "state": given}
        refused(admin.send("POST", f"{P}/import", body), 400, "bad_state")


@sqlite_only
def test_a_projects_route_keeps_rows_inside_it(site):
    site.agent("shop")

    [result] = site.admin.post(f"{P}/import", {"records": [fact("k", project="shop")]})["results"]

    assert result["problem"]["code"] == "other_project"


@sqlite_only
def test_a_projects_admin_imports_only_what_they_may_write(site, files_as, files, bot):
    site.agent("shop")
    own = files_as(site.issue(role="admin", project="default").key)
    file = [
        {"scope": "organization", "key": "k", "value": 1},
        fact("k", project="shop"),
        fact("k", project="nowhere"),
        {"type": "project", "project": "new"},
        {"type": "agent", "agent": "spy", "scopes": {"organization": "write"}},
    ]

    assert [problem[:9] for problem in own.problems(file).values()] == ["forbidden"] * 5
    with pytest.raises(Forbidden):
        own.load([fact("k")], project="shop")
    with pytest.raises(Forbidden):
        files_as(bot.key).load([fact("k")])
    with pytest.raises(NotFound):
        files.load([fact("k")], project="nowhere")
    assert own.load([fact("k")], project=None).counts.created == 1


@sqlite_only
def test_a_row_that_turns_bad_after_the_check_stops_the_import(files, small_batches):
    files.admin.put_project("shop")

    def delete_project(step):
        if step.phase == "write":
            files.admin.delete_project("shop")

    with pytest.raises(BadInput, match="passed the check"):
        file = [fact(f"k{number}", project="shop") for number in range(30)]
        files.load(file, project=None, on_progress=delete_project)


@sqlite_only
def test_a_batch_knows_what_the_one_before_it_learned(files, small_batches):
    """Two are under way at once, and each of these finds another project empty."""
    projects = [f"shop-{number}" for number in range(4)]
    for project in projects:
        files.admin.put_project(project)
        files.load([fact(f"k{number}") for number in range(14)], project=project)
    exported = {p: [line | {"project": p} for line in files.records(p)] for p in projects}
    for project in projects:
        for each in list(files.admin.facts(project)):
            files.admin.delete_fact(project, each.id)
    file = [line for half in (0, 7) for p in projects for line in exported[p][half : half + 7]]

    assert outcomes(files.load(file, project=None)) == {"created": 56}


@sqlite_only
def test_only_batches_of_facts_are_written_side_by_side(files, small_batches):
    post, running, seen, second = files.post, [], [], threading.Event()

    def watched(path, body):
        if b'"check_only"' in body:
            return post(path, body)
        running.append(kind := "message" if b'"message"' in body else "fact")
        seen.append(sorted(running))
        if len(running) == 2:
            second.set()
        if b'"k7"' in body:
            assert second.wait(20)
        try:
            return post(path, body)
        finally:
            running.remove(kind)

    files.post = watched
    said = {"type": "message", "user": "ivan", "thread": "t", "role": "user", "content": "hello"}
    messages = [said | {"id": f"m{number}"} for number in range(21)]
    facts = [fact(f"k{number}") for number in range(42)]

    report = files.load(facts[:21] + messages + facts[21:])

    assert (report.counts.created, report.counts.messages) == (42, 21)
    assert ["fact", "fact"] in seen
    assert [kinds for kinds in seen if "message" in kinds] == [["message"]] * 3
