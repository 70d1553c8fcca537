import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/guarantees.md").read_text("utf-8")
TEST = re.compile(r"`(tests/\S+\.py)::(\w+)`")


def test_each_of_the_nine_promises_has_a_name_tests_and_limits():
    promises = re.findall(r"^## (\d)\. \w.*\n((?:(?!## ).*\n)+)", PAGE, re.MULTILINE)
    assert [int(number) for number, _ in promises] == list(range(1, 10))
    assert all(TEST.search(text) and "Limits:" in text for _, text in promises)


def test_every_test_that_the_page_names_exists():
    named = TEST.findall(PAGE)
    assert len(named) == PAGE.count("::")
    assert [n for path, n in named if f"\ndef {n}(" not in (ROOT / path).read_text("utf-8")] == []
    assert all(
        (ROOT / "tests/promises" / f).exists() for f in re.findall(r"`(test_\w+\.py)`", PAGE)
    )
