"""Every healing. Where a request gets several, they are applied in this order."""

from functools import partial

from proxy.dialects.rewrites import contents, custom_tools, ids, names, options, references, schemas, turns
from proxy.dialects.rewrites import wordings as said
from proxy.dialects.rewrites.healings import Guess, Healing, Wording
from proxy.dialects.rewrites.shape import Change, Path, Shape
from proxy.dialects.rewrites.subschemas import everywhere, in_answer, in_tools


def healings_for(shape: Shape) -> tuple[Healing, ...]:
    return (
        *_of_options(shape),
        *_of_calls(shape),
        *_of_turns(shape),
        *_of_tools(shape),
        *of_schemas(shape.answer_schemas),
    )


def _of_options(shape: Shape) -> list[Healing]:
    return [
        Healing("empty-tools", partial(options.without_empty_tools, shape), said.EMPTY_TOOLS, Guess.BROKEN),
        Healing("named-choice", partial(options.only_chosen_tools, shape), said.CHOICE, loosens="choice"),
        Healing(
            "forced-choice",
            partial(options.unforced, shape),
            last_resort_for=said.CHOICE,
            needs=["named-choice"],
            loosens="choice",
        ),
        Healing(
            "answer-in-words",
            partial(options.format_in_words, shape),
            last_resort_for=said.FORMAT + said.ANSWERS_GRAMMAR,
            loosens="answer",
        ),
        Healing("answer-format", partial(options.as_json_object, shape), said.FORMAT, loosens="answer"),
    ]


def _of_calls(shape: Shape) -> list[Healing]:
    # Without this, a late result would be taken for a missing one and an orphan.
    late = ["late-result"]
    return [
        Healing("half-character", contents.whole_characters, said.HALF_CHARACTER, Guess.BROKEN),
        Healing("missing-type", shape.missing_types, said.MISSING_TYPE, Guess.ODD),
        Healing("custom-history", shape.custom_history, said.CUSTOM_HISTORY, Guess.CUSTOM),
        Healing("past-arguments", shape.past_arguments, said.BROKEN_HISTORY, Guess.BROKEN),
        Healing("result-text", partial(contents.results_as_text, shape), said.NO_TEXT, Guess.BROKEN),
        Healing("late-result", shape.late_results, said.BROKEN_HISTORY, Guess.BROKEN),
        Healing("orphan-result", shape.orphan_results, said.BROKEN_HISTORY, Guess.BROKEN, needs=late),
        Healing("missing-result", shape.missing_results, said.BROKEN_HISTORY, Guess.BROKEN, needs=late),
        Healing("past-id", partial(ids.fitted, shape, ids.NINE), said.NINE_CHARACTER_ID, last_resort_for=said.SOME_ID),
        Healing("past-id", partial(ids.fitted, shape, ids.PLAIN), said.ODD_ID, Guess.ODD),
        Healing("past-id", partial(ids.fitted, shape, ids.ANY), said.REPEATED_ID, Guess.BROKEN),
        Healing("past-id", shape.repeated_item_ids, said.REPEATED_ID, Guess.BROKEN),
        Healing("past-name", partial(names.past_names, shape), said.ODD_NAME, Guess.BROKEN),
        Healing("missing-signature", shape.missing_signatures, said.MISSING_SIGNATURE),
        Healing("missing-signature", shape.geminis_missing_signatures, guess=Guess.BROKEN),
    ]


def _of_turns(shape: Shape) -> list[Healing]:
    return [
        Healing("empty-content", partial(contents.filled, shape), said.EMPTY_CONTENT, Guess.BROKEN),
        Healing("result-image", partial(contents.attachments_after_results, shape), said.RESULT_IMAGE, Guess.ODD),
        Healing("developer-role", partial(turns.without_developer, shape), said.UNKNOWN_ROLE, Guess.ODD),
        Healing("second-system", partial(turns.one_system_text, shape), said.SECOND_SYSTEM),
        Healing("second-system", partial(turns.one_system_text_if_all_lasts, shape), guess=Guess.ODD),
        Healing(
            "system-role", partial(turns.system_as_user, shape), said.NO_SYSTEM, last_resort_for=said.ONLY_TWO_ROLES
        ),
        Healing("turn-after-result", partial(turns.turns_after_results, shape), said.USER_AFTER_RESULT, Guess.ODD),
        Healing("alternate-roles", partial(turns.alternating, shape), said.OUT_OF_TURN, Guess.ODD),
        Healing("missing-reasoning", shape.missing_reasoning, said.MISSING_REASONING),
        # Most histories have no reasoning, and some servers refuse it. So its absence alone is no fault.
        Healing("missing-reasoning", shape.uneven_reasoning, guess=Guess.BROKEN),
        # Never a guess: Anthropic refuses a thinking block that it has not signed.
        Healing("missing-thinking", shape.missing_thinking, said.MISSING_THINKING),
        Healing("past-reasoning", shape.sealed_reasoning, said.SEALED_REASONING),
        Healing("past-reasoning", shape.past_reasoning, said.PAST_REASONING, last_resort_for=said.REASONING_FIELD),
    ]


def _of_tools(shape: Shape) -> list[Healing]:
    return [
        Healing(
            "flat-namespace",
            shape.flat_namespaces,
            said.NAMESPACES,
            Guess.ODD,
            loosens="form",
            aliases=shape.flat_names,
        ),
        # Never a guess, since the check does not make up for a grammar.
        Healing("custom-tool", custom_tools.as_functions, said.CUSTOM_TOOLS, needs=["custom-history"], loosens="form"),
        Healing(
            "tool-name",
            partial(names.tool_names, shape),
            said.ODD_NAME,
            Guess.ODD,
            loosens="form",
            aliases=names.aliases,
        ),
    ]


def of_schemas(answer_schemas: tuple[Path, ...]) -> list[Healing]:
    def of_tools(name: str, change: Change, named_by: list[Wording], keeps_strict: bool = False) -> Healing:
        rewrite = partial(in_tools, change, keeps_strict=keeps_strict)
        return Healing(name, rewrite, named_by, Guess.ODD, loosens="arguments")

    def of_both(name: str, change: Change, named_by: list[Wording], keeps_strict: bool = False) -> list[Healing]:
        of_answer = Healing(name, partial(in_answer, answer_schemas, change), named_by, Guess.ODD, loosens="answer")
        return [of_tools(name, change, named_by, keeps_strict), of_answer]

    any_type = partial(in_tools, everywhere(schemas.with_some_type))
    return [
        *of_both("schema-ref", references.written_out, said.REFERENCE),
        *of_both("schema-boolean", everywhere(schemas.without_booleans), said.BOOLEAN_SCHEMA),
        *of_both("schema-required", schemas.with_listed_required, said.ODD_REQUIRED),
        *of_both("schema-pattern", everywhere(schemas.without_pattern), said.GRAMMAR, keeps_strict=True),
        *of_both("schema-bound", everywhere(schemas.without_large_bounds), said.GRAMMAR, keeps_strict=True),
        *of_both("schema-enum", everywhere(schemas.without_other_enums), said.ODD_ENUM, keeps_strict=True),
        *of_both("schema-items", everywhere(schemas.with_items), said.ODD_SHAPE),
        of_tools("schema-root", schemas.without_root_union, said.ODD_SHAPE),
        of_tools("schema-type", schemas.root_as_object, said.ROOT_TYPE),
        *of_both("schema-type", everywhere(schemas.with_evident_type), said.NO_TYPE),
        Healing("schema-type", any_type, said.NO_TYPE, loosens="arguments"),
        of_tools("schema-properties", schemas.root_with_properties, said.NO_PROPERTIES),
        Healing("schema-properties", schemas.without_empty_parameters, said.EMPTY_PROPERTIES, loosens="arguments"),
    ]
