"""A request and its stream, as each dialect provides them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Generator, Iterator
from typing import Any, ClassVar, Protocol, Self
from urllib.parse import quote

from msgspec import Raw
from propcache import cached_property

from proxy.core.model.findings import MAX_ARGUMENT_BYTES, MAX_CALLS, TOO_LARGE, TOO_MANY
from proxy.core.model.history import History
from proxy.core.model.ids import with_fresh_ids
from proxy.core.model.prompt import ANY_TOOL, AnswerForm, OfferedTools, Prompt, ToolChoice
from proxy.core.model.reply import Call, Reply, ToolResult, Turn, UpstreamCallError
from proxy.dialects import envelope, sse, strict
from proxy.dialects.call_errors import call_error_in
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json, text_at
from proxy.dialects.sse import Event
from proxy.dialects.text_gate import NewScanner as NewScanner
from proxy.dialects.text_gate import TextGate
from proxy.dialects.tool_choice import read_tool_choice
from proxy.errors import bad_upstream_reply

MAX_REPLY_BYTES = 64 * 2**20
MAX_CHOICES = 256
MAX_CONTINUED = 500

Continuations = dict[str, Any]

_KEYS_READ = (
    *("model", "stream", "stream_options", "n", "max_tokens", "max_completion_tokens", "max_output_tokens"),
    *("tools", "tool_choice", "functions", "function_call", "messages", "input", "system", "instructions"),
    *("response_format", "guided_json", "json_schema", "structured_outputs", "text", "output_format", "output_config"),
    *("previous_response_id", "conversation", "store", "background", "prompt", "thread", "parallel_tool_calls"),
    *("continue_final_message", "mcp_servers", "web_search_options"),
)
_DEPLOYMENT = re.compile(r"(?<=/deployments/)[^/?]+")


class Splitter(Protocol):
    def feed(self, chunk: bytes) -> list[Event]: ...

    def end(self) -> list[Event]: ...


class StreamFailed(Exception):
    """Upstream sent an error event. `body` is its JSON."""

    def __init__(self, body: Any) -> None:
        self.body = body


class Stream(ABC):
    """Reads one attempt's events. The first attempt's stream also writes what the client gets."""

    content_type = sse.CONTENT_TYPE

    def __init__(self, splitter: Splitter | None = None) -> None:
        self.splitter = splitter or sse.Splitter()
        self.holding = False
        self.call_error: UpstreamCallError | None = None
        """Once set, the attempt is over and the rest of it need not be read."""
        self._kept_bytes = 0

    def take_plain(self, event: bytes) -> bytes | None:
        """As `feed`, if the bytes are one whole event of a few characters and nothing else. None if they are not."""
        return None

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

    _keys_read: ClassVar[tuple[str, ...]] = _KEYS_READ
    """All others are passed over unread."""
    _decoder: ClassVar[Any]
    _strict_form: ClassVar[strict.StrictForm] = strict.OPENAI
    _schema_key: ClassVar[str] = "parameters"

    def __init_subclass__(cls) -> None:
        cls._decoder = envelope.only(*cls._keys_read)

    def __init__(self, body: bytes, url: str = "") -> None:
        """Raises ValueError unless the body is a JSON object."""
        self.fields = envelope.fields(body, self._decoder)
        self.original = body
        self.url = url
        self._changes: dict[str, Raw | None] = {}
        self.strict_tools: frozenset[tuple[str, str]] = frozenset()
        """The tools that toolmend has put into a form in which null stands for a field left out."""

    @property
    def is_rewritten(self) -> bool:
        return bool(self._changes)

    @property
    def body(self) -> bytes:
        if not self._changes:
            return self.original
        fields = envelope.fields(self.original) | self._changes
        return envelope.dumps({key: raw for key, raw in fields.items() if raw is not None})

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
        changed.url = self.url
        changed.strict_tools = self.strict_tools
        changed.fields = self.fields | encoded
        changed._changes = self._changes | encoded
        return changed

    def without(self, keys: Collection[str]) -> Self:
        changed = self.replacing()
        changed.fields = {key: raw for key, raw in self.fields.items() if key not in keys}
        changed._changes |= dict.fromkeys(keys)
        return changed

    def for_model(self, model: str) -> Self:
        changed = self.replacing(model=model)
        # Azure takes the model from the path.
        changed.url = _DEPLOYMENT.sub(quote(model, safe=""), self.url, count=1)
        return changed

    def with_converted(self, tools: Any, strict_tools: frozenset[tuple[str, str]]) -> Self:
        changed = self.replacing(tools=tools)
        changed.strict_tools = strict_tools
        return changed

    @cached_property
    def model(self) -> str:
        model = self.get("model")
        return model if isinstance(model, str) else ""

    @cached_property
    def is_streamed(self) -> bool:
        return self.get("stream") is True

    def prompt(self) -> Prompt:
        """All that the core is to know of this request."""
        form, limit = self.answer_form, self._token_limit()
        return Prompt(
            tools=self.offers,
            read_history=self.read_history,
            tool_choice=self.tool_choice,
            allows_parallel_calls=self.allows_parallel_calls,
            token_limit=limit if type(limit) is int and limit > 0 else None,
            answer_form=form,
            wants_json=form is not None or self._constrains_its_output,
            is_streamed=self.is_streamed,
            resumes_a_reply=self._resumes_a_reply,
            has_stored_history=self.has_stored_history,
            text=self.original,
            tools_text=memoryview(self.fields.get("tools", b"")),
        )

    def _token_limit(self) -> Any:
        for key in ("max_completion_tokens", "max_output_tokens", "max_tokens"):
            if key in self.fields and (limit := self.get(key)):
                return limit
        return None

    @cached_property
    def offers(self) -> OfferedTools | None:
        """None if the reply has nothing to check."""
        return self._read_offers()

    @abstractmethod
    def _read_offers(self) -> OfferedTools | None: ...

    @cached_property
    def tool_choice(self) -> ToolChoice:
        if "tool_choice" not in self.fields and "function_call" not in self.fields:
            return ANY_TOOL
        return self._read_choice()

    def _read_choice(self) -> ToolChoice:
        return read_tool_choice(self.get("tool_choice"))

    @property
    def allows_parallel_calls(self) -> bool:
        return self.get("parallel_tool_calls") is not False

    @abstractmethod
    def read_history(self) -> History:
        """Reads the whole conversation, anew each time."""

    def has_stored_history(self) -> bool:
        """Whether the provider keeps turns that the request does not repeat."""
        return False

    @property
    def may_be_stored(self) -> bool:
        """Whether the provider may keep this request's turns, for a later one to continue."""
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
        return next((key for key in keys if key not in self._keys_read and key.casefold() in self._keys_read), None)

    @property
    def _constrains_its_output(self) -> bool:
        """In some way that is no `answer_form`."""
        return False

    @property
    def may_run_unseen_tools(self) -> bool:
        """Whether the provider may run tools that have effects, with no sign of it in the reply."""
        return False

    @property
    def _resumes_a_reply(self) -> bool:
        return False

    @property
    @abstractmethod
    def answer_form(self) -> AnswerForm | None:
        """None unless the request asks for JSON, and its own response will carry that."""

    def enforceable(self) -> Self:
        """Without any feature under which calls would get past the check. Raises ProxyError if it needs one."""
        return self

    def asking_for_usage(self) -> Self:
        """The request itself, if its reply says what it cost as it is."""
        return self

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

    def _functions_in(self, tools: Any) -> Iterator[tuple[str, Json]]:
        """Each definition that could be made strict, with its namespace."""
        yield from ()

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

    def stream_for(self, content_type: bytes, new_scanner: NewScanner) -> Stream | None:
        """None if a reply of that type is whole."""
        # Some servers label a stream as plain text, or not at all.
        is_unlabelled = b"json" not in content_type and b"html" not in content_type
        if sse.CONTENT_TYPE in content_type or (is_unlabelled and self.is_streamed):
            return self.new_stream(new_scanner)
        return None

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
