"""docs/operators.md says what the descriptors and the targets do."""

from support import engines


def test_the_table_is_current():
    table = engines.backends()[0].call("operator_table").decode()
    page = (engines.ROOT / "docs/operators.md").read_text()
    assert page.endswith("\n\n" + table), "replace the last table with build/tests/operator_table's"
