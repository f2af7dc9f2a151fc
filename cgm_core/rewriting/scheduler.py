"""Many dialogues advance together, each as soon as its last turn is done."""

from collections import deque
from collections.abc import Callable

from cgm_core.kernels.memory import release_freed_memory
from cgm_core.rewriting.cursor import Cursor
from cgm_core.rewriting.outcome import Outcome
from cgm_core.rewriting.referral import Referral, Referred
from cgm_core.rewriting.steps import Job, Steps
from cgm_core.rewriting.waiting import WaitingList

# Hears, after each batch, how many turns are with a generator.
Report = Callable[[int], object]


class Scheduler:
    """Serves one call, so that no result depends on what a process did before."""

    def __init__(self, cursors: list[Cursor], steps: Steps) -> None:
        self._ready, self._steps = deque(cursors), steps
        self._local: WaitingList[tuple[Cursor, Job]] = WaitingList(steps.queue())

    def run(self, report: Report) -> None:
        while self._has_work():
            self._schedule()
            self._advance()
            report(len(self._local))

    def _has_work(self) -> bool:
        return bool(self._ready or self._local)

    def _schedule(self) -> None:
        """Take turns through the gate until the generator has a batch, or none is ready."""
        while self._ready and self._local.hungry:
            begun = self._next_jobs()
            screened = self._steps.screen([job for _, job in begun])
            for (cursor, _), result in zip(begun, screened, strict=True):
                if isinstance(result, Outcome):
                    self._settle(cursor, result)
                else:
                    self._local.ask(self._steps.request(result), (cursor, result))

    def _advance(self) -> None:
        self._release_memory()
        answered = self._local.advance()
        self._release_memory()
        outcomes = self._steps.conclude([(job, answer) for (_, job), answer in answered])
        for ((cursor, _), _), outcome in zip(answered, outcomes, strict=True):
            self._settle(cursor, outcome)

    def _release_memory(self) -> None:
        """The models' buffers differ in size, so each would add to the heap that the last left."""
        if self._steps.runs_on_cpu:
            release_freed_memory()

    def _next_jobs(self) -> list[tuple[Cursor, Job]]:
        """A batch of turns that need a model, each of another dialogue."""
        begun: list[tuple[Cursor, Job]] = []
        while self._ready and len(begun) < self._steps.batch_size:
            if (cursor := self._ready.popleft()).done:
                continue
            if isinstance(result := self._steps.begin(cursor.turn, cursor.history), Job):
                begun.append((cursor, result))
            else:
                self._settle(cursor, result)
        return begun

    def _settle(self, cursor: Cursor, outcome: Outcome) -> None:
        """A dialogue that has begun goes on first, while the generator's cache still holds it."""
        cursor.finish(outcome)
        self._ready.appendleft(cursor)


class ReferringScheduler(Scheduler):
    """With a second queue: a dialogue waits for the LLM's answer, and the others go on."""

    def __init__(self, cursors: list[Cursor], steps: Steps, referral: Referral) -> None:
        super().__init__(cursors, steps)
        self._referral, self._llm_queue = referral, referral.llm.queue()
        self._llm: WaitingList[tuple[Cursor, Referred]] = WaitingList(self._llm_queue)

    def run(self, report: Report) -> None:
        try:
            super().run(lambda waiting: report(waiting + len(self._llm)))
        finally:
            self._llm_queue.close()

    def _has_work(self) -> bool:
        return super()._has_work() or bool(self._llm)

    def _advance(self) -> None:
        """The LLM is waited for only when the local model has nothing to do."""
        super()._advance()
        if self._llm.has_answers or self._llm_queue.ready or not super()._has_work():
            answered = self._llm.advance()
            outcomes = self._referral.conclude([(job, answer) for (_, job), answer in answered])
            for ((cursor, _), _), outcome in zip(answered, outcomes, strict=True):
                super()._settle(cursor, outcome)

    def _settle(self, cursor: Cursor, outcome: Outcome) -> None:
        if job := self._referral.begin(cursor.turn, cursor.history, outcome):
            self._llm.ask(job.request, (cursor, job))
        else:
            super()._settle(cursor, outcome)
