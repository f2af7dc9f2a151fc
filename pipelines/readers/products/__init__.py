"""The products whose logs are known: an entry for each, and their table."""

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
    helpdesks.HELP_SCOUT,
    helpdesks.CHATWOOT,
    frameworks.DIFY,
    frameworks.DIALOGFLOW,
    frameworks.RASA,
    frameworks.LANGGRAPH,
    frameworks.LANGCHAIN,
    frameworks.VERCEL,
    frameworks.OASST,
    apis.LITELLM,
    apis.BATCH_OUTPUT,
    apis.BATCH_INPUT,
    apis.RESPONSES,
    apis.ANTHROPIC,
)
