"""The history's noun phrases in a candidate, each as an edit to the turn where it has a place."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from cgm_core.text import english
from cgm_core.text.alignment import CLAUSE_ENDS, SENTENCE_ENDS, Alignment, Origin, Token
from schemas import Edit

_LEADING = english.ARTICLES | english.POSSESSIVES
_INSIDE = english.PREPOSITIONS | english.CONJUNCTIONS | _LEADING


class Phrase(NamedTuple):
    """`new[first:last]`, with its article if it has one."""

    first: int
    last: int


def grafts(pair: Alignment) -> Iterator[Edit]:
    phrases = list(_phrases(pair))
    pointers = list(pair.lost_pointers)
    unplaced = []
    for phrase in phrases:
        place = next((p for p in pointers if _share_a_neighbour(pair, p, phrase)), None)
        if place is not None:
            pointers.remove(place)
            yield from _in_place_of(pair, place, phrase)
        elif edit := _before_its_noun(pair, phrase):
            yield edit
        else:
            unplaced.append(phrase)
    if len(pointers) == len(phrases) == len(unplaced) == 1:
        if _is_the_topic(pair, phrases[0]):
            yield from _in_place_of(pair, pointers[0], phrases[0])
    elif not pointers:
        yield from filter(None, (_attached(pair, phrase) for phrase in unplaced))


def _phrases(pair: Alignment) -> Iterator[Phrase]:
    new, index = pair.new, 0
    while index < len(new):
        if new[index].origin is not Origin.HISTORY:
            index += 1
            continue
        first, last = index, _end_of_phrase(pair, index)
        index = last
        if new.at(first - 1).key in _LEADING:
            first -= 1
        if phrase := _whole(pair, first, last):
            yield phrase


def _end_of_phrase(pair: Alignment, first: int) -> int:
    """Where the turn lost words, their synonyms may be about, so a phrase must be a quotation."""
    new, last = pair.new, first + 1
    for index in range(first + 1, len(new)):
        token, is_quoted = new[index], pair.were_adjacent(new[index - 1], new[index])
        if token.origin is Origin.HISTORY and (is_quoted or index == last or not pair.lost):
            last = index + 1
            continue
        begins_an_object = token.key in _LEADING and index == last
        if token.key not in _INSIDE or (pair.lost and not is_quoted) or begins_an_object:
            break
    return last


def _whole(pair: Alignment, first: int, last: int) -> Phrase | None:
    """None for a part of a longer name, above all of an invented one."""
    new = pair.new
    before, after = new.at(first - 1), new.at(last)
    if new[first].key not in _LEADING and before.origin is Origin.INVENTED:
        return None
    if not english.CONJUNCTIONS.isdisjoint({before.key, after.key}):
        return None
    if after.origin is Origin.TURN:
        return Phrase(first, last)
    if pair.lost and after.key == "of" and _is_plain(new[last - 1]):
        # "The price of X" may be a wording of "what does it cost".
        return None
    is_subject = before.key in english.AUXILIARIES or first == 0
    # The turn's verb may have given way to another, which then follows its subject.
    may_have_a_verb = is_subject and bool(pair.lost)
    if after.origin is Origin.INVENTED and not (may_have_a_verb and _is_plain(after)):
        return None
    end = new[last - 1]
    if after.key in _LEADING and not is_subject:
        # It ends in a verb, whose object would be left behind.
        return None
    if may_have_a_verb and not after.is_content and _is_plain(end):
        if not pair.were_adjacent(new.at(last - 2), end):
            last -= 1
        elif not pair.can_end_a_phrase(end):
            return None
    if last <= first or not new[last - 1].is_content:
        return None
    is_cut = last == len(new) and not pair.can_end_a_phrase(new[last - 1])
    return None if is_cut or after.key in {"-", "/", "&"} else Phrase(first, last)


def _is_plain(token: Token) -> bool:
    return token.text.isalpha() and token.text.islower()


def _share_a_neighbour(pair: Alignment, pointer: int, phrase: Phrase) -> bool:
    old, new = pair.old, pair.new
    before, after = old.at(pointer - 1), old.at(pointer + 1)
    same_before = before.stem == new.at(phrase.first - 1).stem
    same_after = after.stem == new.at(phrase.last).stem
    if same_after and (same_before or after.is_content):
        # In "do users of X get", X is not who gets.
        return same_before or new.at(phrase.first - 1).key not in english.ATTACHING_WORDS
    # "What is it for" and "What is the purpose of X" share their openings, and not their subjects.
    leads_on = new.at(phrase.last).key in english.ATTACHING_WORDS - {after.key}
    return same_before and not leads_on and old[pointer].key not in english.OWNING_PRONOUNS


def _is_the_topic(pair: Alignment, phrase: Phrase) -> bool:
    """Whether a sentence that was worded anew asks about this phrase, and about no other name."""
    new = pair.new
    before, first = new.at(phrase.first - 1), new[phrase.first]
    is_definite = first.key in {"the", *english.POSSESSIVES} or not first.text.islower()
    is_led = before.key in english.TOPIC_WORDS | english.AUXILIARIES or before.origin is Origin.TURN
    names = (t for t in new[1:] if t.origin is Origin.INVENTED and not _is_plain(t))
    is_whole = not new.at(phrase.last).is_content or before.key in english.AUXILIARIES
    return is_definite and is_led and is_whole and _is_one_sentence(pair) and not any(names)


def _is_one_sentence(pair: Alignment) -> bool:
    return SENTENCE_ENDS.isdisjoint(token.key for token in pair.old[: pair.last_word])


def _in_place_of(pair: Alignment, index: int, phrase: Phrase) -> Iterator[Edit]:
    old, pointer, after = pair.old, pair.old[index], pair.old.at(index + 1)
    name = _wording(pair, phrase, opens=index == 0)
    word, _, verb = pointer.key.partition("'")
    is_owner = any(token.key.endswith("'s") for token in pair.new[phrase.first : phrase.last])
    if word in english.OWNING_PRONOUNS and (word != "her" or is_owner):
        owns_it = not is_owner or after.stem == pair.new.at(phrase.last).stem
        is_a_verb = english.PRONOUN_AND_VERB.match(pair.text, pointer.start)
        if after.is_content and owns_it and not is_a_verb:
            ending = "" if is_owner else "'" if _is_plural(pair, phrase) else "'s"
            yield Edit(pointer.start, pointer.end, name + ending)
        return
    if name.endswith(("'s", "’s")) or verb or (word == "her" and after.is_content):
        return
    beside = {old.at(index - 1).key, after.key}
    beside -= {pair.new.at(phrase.first - 1).key, pair.new.at(phrase.last).key}
    has_verb = beside & (english.SINGULAR_VERBS | english.PLURAL_VERBS) or after in pair.lost
    is_reworded = after.is_content and after.key != pair.new.at(phrase.last).key
    agrees = (word in english.PLURAL_POINTERS) == _is_plural(pair, phrase)
    if agrees or not (has_verb or is_reworded):
        yield Edit(pointer.start, after.end if after.key in english.ONES else pointer.end, name)


def _is_plural(pair: Alignment, phrase: Phrase) -> bool:
    words = [token.key for token in pair.new[phrase.first : phrase.last]]
    head = next((w for w, to in pairwise(words) if to in english.PREPOSITIONS), words[-1])
    return "and" in words or (head.endswith("s") and not head.endswith(("ss", "us", "is", "'s")))


def _wording(pair: Alignment, phrase: Phrase, opens: bool = False) -> str:
    """With no capital that it has only for opening the candidate."""
    words = pair.words(*phrase)
    is_small = pair.new[phrase.first].origin is Origin.SMALL
    if is_small and not (opens and pair.text.lstrip()[:1].isupper()):
        return words[0].lower() + words[1:] if phrase.first == 0 else words
    return words[0].upper() + words[1:] if is_small else words


def _before_its_noun(pair: Alignment, phrase: Phrase) -> Edit | None:
    """As when "the fee" becomes "the roaming fee"."""
    old, new = pair.old, pair.new
    noun, has_article = new.at(phrase.last), new[phrase.first].key in _LEADING
    inside = new[phrase.first + has_article : phrase.last]
    index = _only_place(pair, noun)
    if index is None or not all(token.is_content for token in inside):
        return None
    before, words = old.at(index - 1), pair.words(phrase.first + has_article, phrase.last)
    if noun.key != old[index].key or old[index].text.istitle() != noun.text.istitle():
        return None
    if before.key in english.DEMONSTRATIVES | _LEADING:
        if has_article or inside[-1].key.endswith("'s"):
            return Edit(before.start, before.end, _wording(pair, phrase, opens=index == 1))
    elif before.key and before.key == new.at(phrase.first - 1).key and not before.is_content:
        return Edit(old[index].start, old[index].start, f"{pair.words(*phrase)} ")
    if before.key in {"the", "my", "your"} and pair.were_adjacent(inside[-1], noun):
        return Edit(old[index].start, old[index].start, f"{words} ")
    return None


def _attached(pair: Alignment, phrase: Phrase) -> Edit | None:
    """With its preposition, after the word that it follows in the candidate or after the turn."""
    old, new = pair.old, pair.new
    link = new.at(phrase.first - 1)
    if new.at(phrase.last).is_content:
        return None
    if link.key not in english.ATTACHING_WORDS:
        # An object, as in "how do I cancel my order".
        index = _only_place(pair, link)
        if index is None or new[phrase.first].key not in _LEADING:
            return None
        if old.at(index - 1).key in english.AUXILIARIES:
            return None
        if old.at(index + 1).key in CLAUSE_ENDS and old[index].key == link.key:
            return Edit(old[index].end, old[index].end, f" {pair.words(*phrase)}")
        return None
    words = f" {link.key} {pair.words(*phrase)}"
    anchor = new.at(phrase.first - 2)
    index = _only_place(pair, anchor)
    if index is not None and old[index].key == anchor.key:
        after = old.at(index + 1)
        goes_on_alike = after.key == new.at(phrase.last).key != link.key
        if after.key in CLAUSE_ENDS or goes_on_alike:
            return Edit(old[index].end, old[index].end, words)
    end = pair.last_word
    closes = new.at(phrase.last).key in (SENTENCE_ENDS if phrase.first > 1 else {","})
    is_free = link.key in english.SETTING_WORDS and link.key not in {t.key for t in old}
    is_kept = old[end].is_content and old[end] not in pair.lost
    is_about_it = anchor.origin not in (Origin.HISTORY, Origin.SMALL)
    if closes and is_free and is_kept and is_about_it and _is_one_sentence(pair):
        return Edit(old[end].end, old[end].end, words)
    return None


def _only_place(pair: Alignment, token: Token) -> int | None:
    """Where the turn has a content word of the candidate's, if it has it once."""
    places = [index for index, own in enumerate(pair.old) if own.stem == token.stem]
    return places[0] if token.is_content and len(places) == 1 else None
