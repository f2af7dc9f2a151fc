"""Settings of a rewrite. The flags, `run.json` and `Rewriter.load` all come from here."""

import json
from contextlib import suppress
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

HistoryMode = Literal["resolved", "gold", "raw"]
Policy = Literal["full", "minimal"]
Effort = Literal["fast", "balanced", "best"]
Device = Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")]


class Settings(BaseModel):
    """Frozen, and strict about names: a misspelt setting is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class RewriteSettings(Settings):
    """What has `exclude` decides no row. It stays out of `run.json`, so a resume may change it."""

    # A refused address may hold a password.
    model_config = ConfigDict(hide_input_in_errors=True)

    history: HistoryMode | None = Field(
        None,
        description="what stands for earlier turns: their rewrites (resolved), references (gold) "
        "or text (raw); by default what the checkpoint was trained for",
    )
    window: int | None = Field(
        None, ge=1, description="utterances of history; by default the checkpoint's"
    )
    policy: Policy = Field(
        "full",
        description="full also completes answers, reports and revisions; minimal only resolves "
        "pronouns and gaps in requests",
    )
    effort: Effort = Field(
        "balanced",
        description="fast runs the editor alone; balanced also has the generator propose two "
        "rewrites of each turn in need, and best four",
    )
    gate: bool = Field(True, description="skip complete turns and drop another domain's history")
    min_confidence: float | None = Field(
        None,
        ge=0,
        le=1,
        description="keep the text where a rewrite is less confident; by default the checkpoint's",
    )
    beams: int = Field(
        1, ge=1, le=64, description="the least number of candidates, or the beam width"
    )
    precision: Literal["auto", "fp32", "bf16", "fp16", "int8"] = Field(
        "auto",
        description="auto is the fastest that the device has; fp16 is for GPUs, and int8 for CPUs",
    )
    device: Device = Field("auto", description="auto, cpu, cuda or cuda:N")
    rewrite_roles: tuple[Literal["user", "assistant"], ...] = Field(
        ("user",), min_length=1, description="whose turns are rewritten"
    )
    llm: str | None = Field(
        None,
        exclude=True,
        description="send doubtful turns to the OpenAI-compatible server at this base URL; "
        "its key is read from CGM_LLM_KEY",
    )
    llm_model: str | None = Field(None, description="the model's name on that server")
    llm_below: float = Field(
        0.5,
        ge=0,
        le=1,
        description="send a turn whose local result is at most this likely to be right; "
        "1 sends every turn that has a history",
    )
    llm_max_turns: int | None = Field(
        None, ge=0, description="send no more turns than this in the whole run"
    )
    llm_options: str | None = Field(
        None, description="more fields for each request, as a JSON object; null leaves one out"
    )
    llm_concurrency: int = Field(
        8, ge=1, le=512, exclude=True, description="requests at a time, from each worker process"
    )
    llm_timeout: float = Field(
        60.0, gt=0, le=3600, exclude=True, description="seconds to wait for an answer"
    )
    llm_retries: int = Field(
        8, ge=0, exclude=True, description="further tries of a request, before the run fails"
    )

    @field_validator("llm_options")
    @classmethod
    def _is_an_object(cls, options: str | None) -> str | None:
        with suppress(ValueError):
            if options is None or isinstance(json.loads(options), dict):
                return options
        raise ValueError('give a JSON object, such as {"max_tokens": 4000}')

    @model_validator(mode="after")
    def _has_a_model(self) -> Self:
        if self.effort == "fast" and not self.gate:
            raise ValueError("--effort fast needs the gate, whose pass the editor shares")
        return self

    @model_validator(mode="after")
    def _names_a_server(self) -> Self:
        if self.llm is None:
            for name, field in type(self).model_fields.items():
                if name.startswith("llm_") and getattr(self, name) != field.default:
                    raise ValueError(f"--{name.replace('_', '-')} needs --llm BASE_URL")
            return self
        url = urlsplit(self.llm)
        if url.username or url.password or url.query or url.fragment:
            raise ValueError("--llm takes no password or query: put the key in CGM_LLM_KEY")
        is_url = url.scheme in ("http", "https") and url.hostname and url.port != 0
        if not is_url or not self.llm.isprintable():
            raise ValueError("--llm takes a base URL, such as http://localhost:8000/v1")
        if not self.llm_model:
            raise ValueError("--llm needs --llm-model NAME")
        return self
