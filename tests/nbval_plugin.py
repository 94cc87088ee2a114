"""Progress bars go to standard error and come only on a slow machine, so nbval must not compare them."""


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("stderr",)
