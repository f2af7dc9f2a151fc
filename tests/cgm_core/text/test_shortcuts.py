"""The quick ways through common text give what the general ways do."""

import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from cgm_core.text import literals
from cgm_core.text.literals import find_literals, without_literals
from cgm_core.text.words import plain_words

EVERY_KIND = regex.compile(literals._ANY_KIND, regex.V1)
SAID = (
    "see https://a.io/b, www.a.com or o'neil@a.org! app.log /var/log C:\\a [MY NAME] <A B> {{ a }} "
    "GB29 NWBK 6016 SW1A 1AA +44 20 7946 A1 B2 C3 AB-CD non-stop -$5 million a_b No. Yes?"
)
PIECES = [*SAID.split(), *" \n.,?!-_é", " ", " ", "a" * 31]
seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)


@seeded
@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_has_the_words_that_it_has_beside_an_emoji(text):
    assert plain_words(text) == plain_words(text + "🙂")


@seeded
@given(st.just(SAID) | st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_passing_over_prose_misses_no_literal(text):
    spans = [match.span() for match in EVERY_KIND.finditer(text)]
    assert [(start, end) for _, start, end in find_literals(text)] == spans
    assert without_literals(text) == EVERY_KIND.sub(" ", text)
