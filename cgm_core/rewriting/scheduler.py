"""Many dialogues advance together, each as soon as its last turn is done."""

from cgm_core.generators.protocol import Answers, Candidate, Queue, Request
from cgm_core.rewriting.cursor import Cursor
from cgm_core.rewriting.outcome import Outcome
from cgm_core.rewriting.steps import Job, Steps


class Scheduler:
    """Serves one call, so that no result depends on what a process did before."""

    def __init__(self, cursors: list[Cursor], steps: Steps, queue: Queue) -> None:
        self._ready, self._steps, self._queue = list(cursors), steps, queue
        self._waiting: dict[Request, list[tuple[Cursor, Job]]] = {}
        self._answered: dict[Request, Candidate | Exception] = {}

    @property
    def done(self) -> bool:
        return not (self._ready or self._waiting)

    @property
    def waiting(self) -> int:
        """How many turns are with the generator."""
        return sum(map(len, self._waiting.values()))

    def schedule(self) -> None:
        """Take turns through the gate until the generator has a batch, or none is ready."""
        while self._ready and (self._queue.hungry or not self._waiting):
            begun = [(cursor, job) for cursor in self._ready if (job := self._next_job(cursor))]
            screened = self._steps.screen([job for _, job in begun])
            self._ready = []
            for (cursor, _), result in zip(begun, screened, strict=True):
                if isinstance(result, Outcome):
                    self._finish(cursor, result)
                else:
                    self._ask(cursor, result)

    def run(self) -> Answers:
        return self._queue.advance() if self._waiting else []

    def collect(self, answers: Answers) -> None:
        for request, answer in answers:
            self._answered[request] = answer
            for cursor, job in self._waiting.pop(request):
                self._finish(cursor, self._steps.conclude(job, answer))

    def _next_job(self, cursor: Cursor) -> Job | None:
        while not cursor.done:
            result = self._steps.begin(cursor.turn, cursor.history)
            if isinstance(result, Job):
                return result
            cursor.finish(result)
        return None

    def _ask(self, cursor: Cursor, job: Job) -> None:
        """Logs repeat themselves, and the same request is made once."""
        request = job.request
        if request in self._answered:
            self._finish(cursor, self._steps.conclude(job, self._answered[request]))
            return
        if request not in self._waiting:
            self._queue.submit(request)
        self._waiting.setdefault(request, []).append((cursor, job))

    def _finish(self, cursor: Cursor, outcome: Outcome) -> None:
        cursor.finish(outcome)
        self._ready.append(cursor)
