"""The user's own LLM, behind an OpenAI-compatible server, as a generator."""
