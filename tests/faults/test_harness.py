import pytest

from tests.faults.harness import run


@pytest.mark.parametrize(("store", "kinds"), [("redis", 10), ("sqlite", 6)])
async def test_nothing_is_lost_or_doubled_under_every_kind_of_fault(tmp_path, store, kinds):
    report = await run(tmp_path, store=store, answers=1000, faults=kinds, searches=8)
    assert report.violations == []
    assert len(report.faults) == kinds
    assert min(report.counts[name] for name in ("failed calls", "duplicated requests", "broken watches")) > 0
    assert min(report.counts[name] for name in ("answers with marks", "looks at surveys")) > 0


async def test_the_harness_fails_without_deduplication(tmp_path):
    report = await run(tmp_path, answers=1000, faults=0, searches=8, program="tests.faults.forgetful")
    assert any(violation.startswith("doubled") for violation in report.violations)
