"""The settings that decide what becomes of a call."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from tool_registry.policy import MAX_RETRIES, Mode, OnExhausted, UnknownKeys

Language = Literal["en", "zh"]


def _not_a_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


Whole = Annotated[int, BeforeValidator(_not_a_boolean)]


Amount = Annotated[float, BeforeValidator(_not_a_boolean)]


class CheckSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    max_retries: Whole = Field(2, ge=0, le=MAX_RETRIES, description="Re-prompts per request.")
    on_exhausted: OnExhausted = Field("auto", description="What the app gets when the re-prompts are used up.")
    language: Language = Field("en", description="The language of re-prompts, and of messages to the user.")
    feedback_template: str | None = Field(None, description="Your own re-prompt; {errors} marks the list of faults.")
    exhausted_message: str | None = Field(None, min_length=1, description="Your own message for when they are used up.")
    mode: Mode = Field("enforce", description="shadow only records; off only forwards.")
    profile: Literal["auto", "agent", "app"] = Field("auto", description="agent leaves faults to a coding agent.")
    recover_calls: Literal["all", "markup", "off"] = Field("all", description="Which calls to recover from text.")
    structured_output: Literal["auto", "hold", "off"] = Field(
        "auto", description="JSON answers: hold also mends those that stream as JSON."
    )
    unknown_keys: UnknownKeys | None = Field(None, description="Undeclared keys. By default the schema decides.")
    unknown_tools: Literal["reprompt", "pass"] = Field("reprompt", description="Calls to tools that were not offered.")
    stopped_short: Literal["auto", "ask", "pass"] = Field(
        "auto", description="Turns that announce a call and make none. auto asks only for agents."
    )

    @field_validator("feedback_template")
    @classmethod
    def _marks_the_faults(cls, template: str | None) -> str | None:
        if template is not None and "{errors}" not in template:
            raise ValueError("must contain {errors}, where the list of faults goes")
        return template
