"""What a whole run would send to the LLM, judged by the turns of a preview."""

from collections import Counter
from collections.abc import Sequence

from pipelines.report.wording import many
from schemas import Rewrite
from schemas.settings import RewriteSettings


def forecast(
    usage: Counter[str], shown: Sequence[Rewrite], run_turns: float, settings: RewriteSettings
) -> str:
    doubtful = usage["sent"] + usage["over_the_cap"]
    own = sum(turn.role in settings.rewrite_roles for turn in shown)
    if not doubtful:
        return f"None of these {many(own, 'turn')} would go to the LLM; preview more to be sure."
    tokens = usage["prompt_tokens"] + usage["answer_tokens"] + usage["tokens_over_the_cap"]
    turns = round(doubtful * run_turns / len(shown))
    told = (
        f"{doubtful:,} of these {many(own, 'turn')} to rewrite ({doubtful / own:.0%}) are for the "
        f"LLM, and this preview sent {usage['sent']:,}. A whole run would send about "
        f"{many(turns, 'turn')} and spend about {round(turns * tokens / doubtful):,} tokens"
    )
    if (cap := settings.llm_max_turns) and cap < turns:
        told += f", but --llm-max-turns stops it at {cap:,} and {round(cap * tokens / doubtful):,}"
    return told + "."
