"""Options and test scheduling for the whole suite. The fixtures are in integration/conftest.py."""

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
pytest.register_assert_rewrite("tests.support")

# Tests that need no server run first, while Neo4j downloads. The scheduler tests take longest, so
# they start next. All other tests follow.
DIRECTORY_ORDER = (
    "tests/unit/",
    "tests/integration/model/",
    "tests/integration/scheduler/",
)
# The tests that use one of these form an xdist group. Otherwise, each file is a group.
SLOW_FIXTURES = ("airflow", "airflow_sdk")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


def get_test_path(item):
    return item.nodeid.partition("::")[0]


def get_group_name(item):
    shared_fixtures = [name for name in SLOW_FIXTURES if name in item.fixturenames]
    return shared_fixtures[0] if shared_fixtures else get_test_path(item)


def get_start_order(item):
    for index, directory in enumerate(DIRECTORY_ORDER):
        if get_test_path(item).startswith(directory):
            return index
    return len(DIRECTORY_ORDER)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Send tests that share a slow fixture to one xdist worker, and order the directories."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(get_group_name(item)))
    items.sort(key=get_start_order)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"Skipped with --no-skips: {report.longrepr[-1]}"
    return report
