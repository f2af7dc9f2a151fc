from dataclasses import fields
from datetime import UTC

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from schemas import Edit, Rejected, Rewrite, Term, Turn, arrow

numbers = st.integers(0, 2**40)
rewrites = st.builds(
    Rewrite,
    turn_index=numbers,
    timestamp=st.none() | st.datetimes(timezones=st.just(UTC)),
    confidence=st.none() | st.floats(0, 1),
    history=st.lists(st.text(), max_size=2).map(tuple),
    edits=st.lists(st.builds(Edit, numbers, numbers, st.text(), st.none() | numbers)).map(tuple),
    context=st.lists(st.builds(Term, st.text(), st.floats(0, 1)), max_size=2).map(tuple),
)


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=HealthCheck)
@given(st.lists(rewrites, max_size=3))
def test_rewrites_survive_a_table(rows):
    assert arrow.table_to_rewrites(arrow.rewrites_to_table(rows)) == rows


@pytest.mark.parametrize(
    ("kind", "schema"),
    [(Turn, arrow.TURN_SCHEMA), (Rewrite, arrow.REWRITE_SCHEMA), (Rejected, arrow.REJECTED_SCHEMA)],
)
def test_a_schema_has_every_field_of_its_record(kind, schema):
    assert sorted(schema.names) == sorted(field.name for field in fields(kind))
