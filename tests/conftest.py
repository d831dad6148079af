"""The option `--cases`, which runs only a few cases of each test, and a working Ctrl-C."""

import signal
from collections import defaultdict

# A shell starts a background job with Ctrl-C ignored, and the tests that press it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--cases", type=int, help="the most cases of each test to run")


def pytest_collection_modifyitems(config, items):
    if not (count := config.getoption("cases")):
        return
    cases = defaultdict(list)
    for item in items:
        cases[item.nodeid.partition("[")[0]].append(item)
    kept = {item for group in cases.values() for item in spaced(group, count)}
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


def spaced(group, count):
    """So many cases, evenly spaced from the first to the last. One case is the first."""
    return [group[k * (len(group) - 1) // max(count - 1, 1)] for k in range(count)]
