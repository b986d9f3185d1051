"""What every dialect provides. The loop uses nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from typing import Any, ClassVar, Self

from msgspec import Raw
from propcache import cached_property

from proxy.dialects import envelope, strict
from proxy.dialects.call_errors import call_error_in
from proxy.dialects.call_ids import with_fresh_ids
from proxy.dialects.envelope import Json, text_at
from proxy.dialects.neutral import Delivery, Reply, ToolResult, Turn, UpstreamCallError
from proxy.dialects.offers import OfferedTool, OfferedTools
from proxy.dialects.sse import Event
from proxy.dialects.text_gate import NewScanner as NewScanner
from proxy.dialects.text_gate import TextGate
from proxy.dialects.tool_choice import ToolChoice, read_tool_choice
from proxy.errors import ProxyError, bad_upstream_reply
from proxy.repair.findings import MAX_ARGUMENT_BYTES, MAX_CALLS, TOO_LARGE, TOO_MANY, Call
from proxy.repair.history import History

MAX_REPLY_BYTES = 64 * 2**20

Continuations = dict[str, Any]

_KEYS_READ = (
    *("model", "stream", "n", "max_tokens", "max_completion_tokens", "max_output_tokens"),
    *("tools", "tool_choice", "functions", "function_call", "messages", "input", "system", "instructions"),
    *("response_format", "guided_json", "json_schema", "structured_outputs", "text", "output_format", "output_config"),
    *("previous_response_id", "conversation", "store", "background", "prompt", "thread", "parallel_tool_calls"),
    *("continue_final_message", "mcp_servers", "web_search_options"),
)
_FIELDS_READ = envelope.only(*_KEYS_READ)


class StreamFailed(Exception):
    """Upstream sent an error event. `body` is its JSON."""

    def __init__(self, body: Any) -> None:
        self.body = body


class Stream(ABC):
    """Reads one attempt's events. The first attempt's stream also writes what the client gets."""

    def __init__(self) -> None:
        self.holding = False
        self.call_error: UpstreamCallError | None = None
        """Once set, the attempt is over and the rest of it need not be read."""
        self._kept_bytes = 0

    @abstractmethod
    def feed(self, event: Event) -> bytes:
        """What may go to the client now."""

    @abstractmethod
    def reply(self) -> Reply:
        """Raises ProxyError if the stream stopped before its end."""

    @abstractmethod
    def keep_alive(self) -> bytes: ...

    @abstractmethod
    def finish(self, delivery: Delivery) -> bytes: ...

    @abstractmethod
    def error(self, body: Any) -> bytes:
        """An error event that makes the SDK raise, from an error body in any provider's shape."""

    def _decode(self, data: bytes) -> Any:
        try:
            return envelope.loads(data)
        except (ValueError, RecursionError):
            raise bad_upstream_reply("an event of the stream is not JSON") from None

    def _failed(self, body: Any) -> bytes:
        self.call_error = call_error_in(body)
        if not self.call_error:
            raise StreamFailed(body)
        return b""

    def _keep(self, size: int) -> None:
        self._kept_bytes += size
        if self._kept_bytes > MAX_REPLY_BYTES:
            raise bad_upstream_reply(f"the reply is larger than {MAX_REPLY_BYTES >> 20} MiB")

    def _mind_call_size(self, characters: int) -> None:
        """Stops a call that runs away. A character is at least a byte, and the check counts the bytes exactly."""
        if characters > MAX_ARGUMENT_BYTES:
            self.call_error = UpstreamCallError(fault=TOO_LARGE)

    def _mind_held_text(self, gate: TextGate) -> None:
        if gate.holds_oversized_call:
            self.call_error = UpstreamCallError(fault=TOO_LARGE)

    def _mind_call_count(self, calls: int) -> None:
        if calls > MAX_CALLS:
            self.call_error = UpstreamCallError(fault=TOO_MANY)


class Request(ABC):
    """A client's request. It is never changed in place, and `body` is its very bytes until a field is replaced."""

    api: ClassVar[str]
    path_suffix: ClassVar[str]
    _strict_form: ClassVar[strict.StrictForm] = strict.OPENAI
    _schema_key: ClassVar[str] = "parameters"

    def __init__(self, body: bytes) -> None:
        """Raises ValueError unless the body is a JSON object."""
        self.fields = envelope.fields(body, _FIELDS_READ)
        self.original = body
        self._changes: dict[str, Raw] = {}
        self.strict_tools: frozenset[tuple[str, str]] = frozenset()
        """The tools that toolmend has put into a form in which null stands for a field left out."""

    @property
    def body(self) -> bytes:
        if not self._changes:
            return self.original
        return envelope.dumps(envelope.fields(self.original) | self._changes)

    def get(self, key: str) -> Any:
        return envelope.loads(self.fields[key]) if key in self.fields else None

    def _get_if_readable(self, key: str) -> Any:
        try:
            return self.get(key)
        except (ValueError, RecursionError):
            return None

    def replacing(self, **changes: Any) -> Self:
        encoded = {key: v if isinstance(v, Raw) else Raw(envelope.dumps(v)) for key, v in changes.items()}
        # Not a copy, which would bring along what was cached about the old fields.
        changed = object.__new__(type(self))
        changed.original = self.original
        changed.strict_tools = self.strict_tools
        changed.fields = self.fields | encoded
        changed._changes = self._changes | encoded
        return changed

    def with_converted(self, tools: Any, strict_tools: frozenset[tuple[str, str]]) -> Self:
        changed = self.replacing(tools=tools)
        changed.strict_tools = strict_tools
        return changed

    @property
    def model(self) -> str:
        model = self.get("model")
        return model if isinstance(model, str) else ""

    @property
    def token_limit(self) -> int | None:
        limits = map(self.get, ("max_completion_tokens", "max_output_tokens", "max_tokens"))
        return next((limit for limit in limits if type(limit) is int and limit > 0), None)

    @cached_property
    def offers(self) -> OfferedTools | None:
        """None if the reply has nothing to check."""
        return self._read_offers()

    @abstractmethod
    def _read_offers(self) -> OfferedTools | None: ...

    @cached_property
    def _choice(self) -> ToolChoice:
        return self._read_choice()

    def _read_choice(self) -> ToolChoice:
        return read_tool_choice(self.get("tool_choice"))

    @property
    def tool_choice(self) -> str:
        """`none`, `auto` or `forced`. A choice that names a tool of the provider's own forces no call for the app."""
        if "tool_choice" not in self.fields and "function_call" not in self.fields:
            return "auto"
        return self._choice.mode

    @property
    def chosen_tools(self) -> list[str]:
        """The names to which `tool_choice` limits the model, for telling it so. Empty if it names none."""
        return [tool.name for tool in self._choice.chosen]

    def permits(self, tool: OfferedTool) -> bool:
        """Whether `tool_choice` lets the model call that tool."""
        return self._choice.permits(tool, self.offers or OfferedTools([]))

    @property
    def allows_parallel_calls(self) -> bool:
        return self.get("parallel_tool_calls") is not False

    @abstractmethod
    def read_history(self) -> History:
        """Reads the whole conversation, anew each time."""

    @property
    def has_stored_history(self) -> bool:
        """Whether the provider keeps turns that the request does not repeat."""
        return False

    def read_stored_history(self, reply: Reply) -> Generator[str | list[str], Any, History]:
        """The whole conversation before `reply`. Raises ValueError.

        It yields a path to GET and is sent its JSON, or keys of `repairs_to_keep` and is sent what they hold.
        """
        raise NotImplementedError

    def repairs_to_keep(self, calls: list[Call]) -> Continuations:
        """How these differ from what the provider has stored of them."""
        return {}

    @property
    def is_fetched_later(self) -> bool:
        """Whether its reply will come by another route."""
        return False

    def respelt_key(self) -> str | None:
        """A key such as `Tools`, which toolmend passes over and a server written in Go takes for `tools`."""
        keys = envelope.fields(self.original)
        return next((key for key in keys if key not in _KEYS_READ and key.casefold() in _KEYS_READ), None)

    @property
    def wants_json(self) -> bool:
        return self.answer_form is not None

    @property
    @abstractmethod
    def answer_form(self) -> OfferedTool | None:
        """None unless the request asks for JSON, and its own response will carry that."""

    def require_enforceable(self) -> None:  # noqa: B027
        """Raises ProxyError for a feature under which calls would get past the check."""

    @abstractmethod
    def with_rules(self, rules: str) -> Self: ...

    def with_strict_tools(self) -> Self:
        tools = self.get("tools")
        stricter = strict.Stricter(self._strict_form)
        converted = set()
        for namespace, function in self._functions_in(tools):
            if function.get("strict") is not None:
                continue
            if schema := stricter.convert(function.get(self._schema_key)):
                function.update({self._schema_key: schema, "strict": True})
                converted.add((namespace, text_at(function, "name")))
        if not converted:
            return self
        # Only where every field has to be required does null stand for one that is left out.
        return self.with_converted(tools, frozenset(converted if self._strict_form.all_required else ()))

    @abstractmethod
    def _functions_in(self, tools: Any) -> Iterator[tuple[str, Json]]:
        """Each definition that may hold a schema, with its namespace."""

    def followed_by(self, turn: Turn, text: str, answers: list[ToolResult], note: str) -> Self:
        """The re-prompt: the turn with `text` for its text, then a result for each call, or else the note."""
        if answers:
            answers = with_fresh_ids(answers, self.read_history())
        return self._with_turn(turn, text, answers, note)

    @abstractmethod
    def _with_turn(self, turn: Turn, text: str, answers: list[ToolResult], note: str) -> Self: ...

    @abstractmethod
    def read_whole(self, body: bytes) -> Reply | None:
        """None if the body is JSON but no reply. Raises ValueError if it is not JSON."""

    @abstractmethod
    def write_whole(self, delivery: Delivery) -> bytes | None:
        """None if the first attempt's own bytes will do."""

    @abstractmethod
    def new_stream(self, new_scanner: NewScanner) -> Stream: ...

    @staticmethod
    def error_body(error: ProxyError) -> Json:
        kind = "invalid_request_error" if error.status < 500 else "server_error"
        return {"error": {"message": error.message, "type": kind, "param": None, "code": error.code, **error.details}}

    # Where the provider stores replies, what it stored may differ from what the client saw. Continuations bridge that.

    def continuation_keys(self) -> list[str]:
        return []

    def resumed(self, continuations: Continuations) -> Self:
        return self

    def continuations_of(self, delivery: Delivery) -> Continuations:
        """What to remember for later requests."""
        return {}

    def spent_continuations(self, continuations: Continuations) -> list[str]:
        """Which of the continuations must not be used again once the provider has accepted this request."""
        return []
