"""What was sent to the LLM, and what came of it: counted, and told in a few sentences."""

from collections import Counter
from collections.abc import Sequence

from cgm_core.rewriting.routing import is_from_llm
from pipelines.report.wording import many
from pipelines.run.llm_replies import usage_of
from pipelines.run.stored import PartFile
from pipelines.summary.merging import Statistics
from pipelines.summary.metric_rows import overall
from schemas import Rewrite


def llm_statistics(part: PartFile, rewrites: Sequence[Rewrite]) -> Statistics:
    if not (usage := usage_of(part)):
        return {}
    return {"llm": usage | {"rows": Counter(row.status for row in rewrites if is_from_llm(row))}}


def told_of_llm(statistics: Statistics) -> str | None:
    if "llm" not in statistics:
        return None
    usage, rows = Counter[str](statistics["llm"]), Counter[str](statistics["llm"]["rows"])
    if usage["sent"]:
        counts = overall(statistics)
        share = usage["sent"] / (counts["turns"] - counts.get("other_roles", 0))
        told = (
            f"Sent to the LLM at {', '.join(sorted(statistics['llm']['servers']))}: "
            f"{many(usage['sent'], 'turn')} ({share:.0%} of those to rewrite) with their history, "
            f"in {'about ' * bool(usage['estimated'])}{usage['prompt_tokens']:,} tokens, "
            f"and {usage['answer_tokens']:,} came back. It rewrote {rows['rewritten']:,}, "
            f"found {rows['unchanged']:,} complete, "
            f"and had {rows['abstained'] + usage['unused']:,} withheld."
        )
    else:
        told = "No turn was sent to the LLM."
    if usage["declined"]:
        told += f" The server declined {usage['declined']:,}, such as by a content filter."
    if usage["over_the_cap"]:
        told += f" --llm-max-turns held back {many(usage['over_the_cap'], 'doubtful turn')}."
    return told
