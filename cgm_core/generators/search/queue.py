"""A generator's queue over a decoder: requests become prompts, and token ids become candidates."""

from dataclasses import replace

from cgm_core.candidates import Candidate
from cgm_core.generators.protocol import Answers, Request
from cgm_core.generators.search.tokens import Decoded, Decoder, Prompt, Prompting


class TokenQueue:
    def __init__(self, prompter: Prompting, decoder: Decoder) -> None:
        self._prompter, self._decoder = prompter, decoder
        self._asked: dict[Prompt, list[Request]] = {}

    @property
    def hungry(self) -> bool:
        return self._decoder.hungry

    def submit(self, request: Request) -> None:
        prompt = self._prompter.build(request.example, request.policy)
        targets = (self._prompter.target(prompt, text) for text in request.proposals)
        prompt = replace(
            prompt,
            insist_below=request.insist_below,
            candidates=request.candidates,
            proposals=tuple(ids for ids in targets if ids and len(ids) <= prompt.max_output),
        )
        if prompt not in self._asked:
            self._decoder.submit(prompt)
        self._asked.setdefault(prompt, []).append(request)

    def advance(self) -> Answers:
        answers: Answers = []
        for prompt, outputs in self._decoder.advance():
            answer = (
                outputs
                if isinstance(outputs, Exception)
                else tuple(self._candidate(prompt, output) for output in outputs)
            )
            answers += [(request, answer) for request in self._asked.pop(prompt)]
        return answers

    def _candidate(self, prompt: Prompt, output: Decoded) -> Candidate:
        return Candidate(
            self._prompter.output(prompt, output.ids),
            output.probabilities,
            output.ended,
            output.unchanged,
            output.is_proposal,
        )
