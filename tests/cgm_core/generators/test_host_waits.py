"""The edit decoder on tensors that hold no values, so that none is read without being seen."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from cgm_core.generators.cgm import edit_decoder
from cgm_core.generators.cgm.budget import Budget
from cgm_core.generators.cgm.edit_decoder import EditDecoder
from cgm_core.generators.cgm.prefix_cache import PrefixCache
from schemas import Example
from tests import tiny

META = torch.device("meta")


class NoMaskedWrites(TorchDispatchMode):
    """These need no values to know their shape, and still make a GPU count the mask."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        if "index_put" in operation.__name__:
            assert all(index is None or index.dtype != torch.bool for index in arguments[1])
        return operation(*arguments, **(options or {}))


@pytest.fixture
def copies_in_each_pass(make_model, monkeypatch):
    """`fetching` gives made-up values, and any other reading raises."""
    model, copies, from_numpy = make_model(added_tokens=2), Counter(), torch.from_numpy
    model.prepare(META, "fp32")
    proposal = model.prompter.target(None, "Who is Ada today?")

    def made_up(*tensors):
        copies["to the host"] += 1
        return lambda: [
            np.full(one.shape, 0.5 if one.is_floating_point() else proposal[2]) for one in tensors
        ]

    def sent(values):
        copies["to the device"] += 1
        return from_numpy(values)

    monkeypatch.setattr(edit_decoder, "fetching", made_up)
    monkeypatch.setattr(torch, "from_numpy", sent)

    def decode(rows):
        decoder = EditDecoder(model, model.prompter, Budget(4096, 12, 2**24))
        for row in range(rows):
            history = f"I met {tiny.NAMES[row % 5]} and {tiny.NAMES[row // 5]}."
            prompt = model.prompter.build(Example((history,), "Who is that?"))
            decoder.submit(replace(prompt, insist_below=1, candidates=2, proposals=(proposal,)))
        passes = []
        while rows:
            with NoMaskedWrites():
                rows -= len(decoder.advance())
            passes.append(dict(copies))
            copies.clear()
        return passes

    return decode


def test_the_host_waits_as_often_for_twenty_rows_as_for_two(copies_in_each_pass):
    passes = copies_in_each_pass(20)
    assert passes == copies_in_each_pass(2)
    assert {one["to the host"] for one in passes} == {1}


@pytest.mark.parametrize(
    "read",
    [
        lambda x: x[0].item(),
        lambda x: bool(x[0]),
        lambda x: x.cpu(),
        lambda x: x.nonzero(),
        lambda x: torch.where(x > 0),
        lambda x: x[x > 0],
        lambda x: x.__setitem__(x > 0, x[:1]),
    ],
    ids=["item", "bool", "cpu", "nonzero", "where", "mask", "masked write"],
)
def test_any_other_wait_would_fail_that_test(copies_in_each_pass, monkeypatch, read):
    def unread(*_):
        read(torch.ones(3, device=META))
        return 0

    monkeypatch.setattr(PrefixCache, "unread", unread)
    with pytest.raises((RuntimeError, AssertionError), match="meta|data.(in)?dependent|all\\("):
        copies_in_each_pass(1)
