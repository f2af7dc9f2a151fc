"""Settings of `cgm topics`."""

from pydantic import Field

from schemas.settings import Settings


class TopicSettings(Settings):
    topics: int | None = Field(
        None, ge=1, le=500, description="how many topics; by default chosen from the turns"
    )
    encoder: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2",
        description="a sentence encoder's hub id or folder",
    )
    fit_turns: int = Field(
        5000, ge=1, description="find the topics in a sample of about this many user turns"
    )
    overwrite: bool = Field(False, description="replace the topics already in the output")
