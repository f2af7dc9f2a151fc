"""Many dialogues advance together, each as soon as its last turn is done."""

from collections.abc import Callable

from cgm_core.generators.protocol import Candidate, Queue
from cgm_core.rewriting.cursor import Cursor
from cgm_core.rewriting.lane import Lane
from cgm_core.rewriting.outcome import Outcome
from cgm_core.rewriting.referral import Referral, Referred
from cgm_core.rewriting.steps import Job, Steps

Answer = Candidate | Exception
# Hears, after each batch, how many turns are with a generator.
Report = Callable[[int], object]


class Scheduler:
    """Serves one call, so that no result depends on what a process did before."""

    def __init__(self, cursors: list[Cursor], steps: Steps, queue: Queue | None) -> None:
        self._ready, self._steps = list(cursors), steps
        self._local = Lane(queue, self._conclude)

    def run(self, report: Report) -> None:
        while self._has_work():
            self._schedule()
            self._advance()
            report(self._local.waiting)

    def _has_work(self) -> bool:
        return bool(self._ready) or self._local.busy

    def _schedule(self) -> None:
        """Take turns through the gate until the generator has a batch, or none is ready."""
        while self._ready and self._local.hungry:
            begun = self._next_jobs()
            screened = self._steps.screen([job for _, job in begun])
            for (cursor, _), result in zip(begun, screened, strict=True):
                if isinstance(result, Outcome):
                    self._settle(cursor, result)
                else:
                    self._local.ask(result.request, (cursor, result))

    def _advance(self) -> None:
        if self._local.busy:
            self._local.advance()

    def _next_jobs(self) -> list[tuple[Cursor, Job]]:
        """Each ready dialogue's next turn that needs a model. A settled one is ready again."""
        begun = []
        self._ready.reverse()
        while self._ready:
            if (cursor := self._ready.pop()).done:
                continue
            if isinstance(result := self._begin(cursor), Job):
                begun.append((cursor, result))
            else:
                self._settle(cursor, result)
        return begun

    def _begin(self, cursor: Cursor) -> Job | Outcome:
        return self._steps.begin(cursor.turn, cursor.history)

    def _conclude(self, waiter: tuple[Cursor, Job], answer: Answer) -> None:
        cursor, job = waiter
        self._settle(cursor, self._steps.conclude(job, answer))

    def _settle(self, cursor: Cursor, outcome: Outcome) -> None:
        cursor.finish(outcome)
        self._ready.append(cursor)


class ReferringScheduler(Scheduler):
    """With a second queue: a dialogue in doubt waits for the LLM, and the others go on."""

    def __init__(
        self, cursors: list[Cursor], steps: Steps, queue: Queue | None, referral: Referral
    ) -> None:
        super().__init__(cursors, steps, queue)
        self._referral, self._llm_queue = referral, referral.llm.queue()
        self._llm = Lane(self._llm_queue, self._conclude_referred)

    def run(self, report: Report) -> None:
        try:
            super().run(lambda waiting: report(waiting + self._llm.waiting))
        finally:
            self._llm_queue.close()

    def _has_work(self) -> bool:
        return super()._has_work() or self._llm.busy

    def _advance(self) -> None:
        """The LLM is waited for only when the local model has nothing to do."""
        super()._advance()
        if self._llm.busy and (self._llm_queue.ready or not super()._has_work()):
            self._llm.advance()

    def _begin(self, cursor: Cursor) -> Job | Outcome:
        if self._referral.is_foreign(cursor.turn, cursor.history):
            return Outcome("unchanged", "unresolved")
        return super()._begin(cursor)

    def _settle(self, cursor: Cursor, outcome: Outcome) -> None:
        if job := self._referral.begin(cursor.turn, cursor.history, outcome):
            self._llm.ask(job.request, (cursor, job))
        else:
            super()._settle(cursor, outcome)

    def _conclude_referred(self, waiter: tuple[Cursor, Referred], answer: Answer) -> None:
        cursor, job = waiter
        super()._settle(cursor, self._referral.conclude(job, answer))
