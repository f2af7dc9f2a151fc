"""The products whose logs are known: an entry for each, and their table."""

from pipelines.readers.fields.rules import meets
from pipelines.readers.product import Product
from pipelines.readers.products import (
    amazon_connect,
    apis,
    chatgpt,
    frameworks,
    helpdesks,
    langfuse,
    open_webui,
    opentelemetry,
    slack,
)
from pipelines.readers.records import Record
from schemas.names import plain

# The first that fits is taken, so the particular come before the general.
PRODUCTS = (
    opentelemetry.PHOENIX,
    opentelemetry.OPENTELEMETRY,
    langfuse.LANGFUSE,
    chatgpt.CHATGPT,
    apis.CLAUDE,
    open_webui.OPEN_WEBUI,
    slack.SLACK_WITH_BOTS,
    slack.SLACK,
    amazon_connect.AMAZON_CONNECT,
    helpdesks.INTERCOM,
    helpdesks.INTERCOM_PARTS,
    helpdesks.ZENDESK,
    helpdesks.FRESHDESK,
    helpdesks.FRESHDESK_HTML,
    helpdesks.HELP_SCOUT,
    helpdesks.CHATWOOT,
    frameworks.DIFY,
    frameworks.DIALOGFLOW,
    frameworks.RASA,
    frameworks.LANGGRAPH_OF_A_LIST,
    frameworks.LANGGRAPH,
    frameworks.LANGCHAIN,
    frameworks.VERCEL,
    frameworks.OASST,
    apis.LITELLM,
    apis.BATCH_OUTPUT,
    apis.BATCH_INPUT,
    apis.BATCH_OF_RESPONSES,
    apis.RESPONSES,
    apis.ANTHROPIC_BATCH,
    apis.ANTHROPIC,
)


def product_of(records: list[Record]) -> Product | None:
    keys = {_first_step(key) for key in {key for record in records for key in record}}
    for product in PRODUCTS:
        for rule in map(str.split, product.marks):
            # Most rules fail by their keys alone, without a look at each record.
            is_possible = all(each[0] == "!" or _first_step(each) in keys for each in rule)
            if is_possible and any(meets(record, rule) for record in records):
                return product
    return None


def _first_step(path: str) -> str:
    return plain(path.partition("=")[0].partition(".")[0])
