from random import Random

import pytest
import torch

from cgm_core.generators.cgm.packed import Pass
from cgm_core.generators.cgm.prefix_cache import PrefixCache


@pytest.mark.parametrize("size", [30, 60, 1000])
@torch.inference_mode()
def test_whatever_was_evicted_a_sequence_gets_its_own_states(make_model, size):
    model, random = make_model(), Random(0)
    cache = PrefixCache(model, size)

    def drawn(least, most):
        return tuple(random.choices([5, 6, 7], k=random.randint(least, most)))

    prompts = [drawn(1, 6) for _ in range(12)]
    for _ in range(60):
        cache.unread(random.choice(prompts))
        sequences = [(random.choice(prompts), drawn(0, 4)) for _ in range(3)]
        for (prompt, rest), path in zip(sequences, cache.read(sequences), strict=True):
            expected = model.read(torch.tensor([prompt + rest])).last_hidden_state
            torch.testing.assert_close(cache.states([path]), expected, atol=1e-4, rtol=0)


@torch.inference_mode()
def test_the_stalest_sequence_gives_way_from_its_end(make_model, monkeypatch):
    cache, read, run = PrefixCache(make_model(), 9), [], Pass.run
    monkeypatch.setattr(Pass, "run", lambda self, m: read.extend(self.ids.tolist()) or run(self, m))
    first, second = (1, 2, 3, 4), (5, 6, 7, 8)
    for prompt in first, second, first, (9, 10, 11):
        cache.read([(prompt, ())])
    assert read == [*first, *second, 9, 10, 11]
    assert (cache.unread(first), cache.unread(second)) == (0, 2)


@torch.inference_mode()
def test_a_call_that_does_not_fit_leaves_nothing_unfilled(make_model):
    cache = PrefixCache(make_model(), 8)
    with pytest.raises(IndexError):
        cache.read([((3, 4, 5), ()), ((6,) * 6, ())])
    assert cache.unread((3, 4, 5)) == 3
