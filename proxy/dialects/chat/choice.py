"""One choice of a Chat Completions stream: what the model has said, and how much of it the client has."""

from proxy.core.model.reply import Turn
from proxy.dialects.chat import content, wire
from proxy.dialects.chat.fragments import Fragments
from proxy.dialects.chat.reasoning import Reasoning
from proxy.dialects.envelope import Json
from proxy.dialects.finishes import known_finish
from proxy.dialects.text_gate import NewScanner, StreamedText


class StreamedChoice(StreamedText):
    def __init__(self, new_scanner: NewScanner) -> None:
        super().__init__(new_scanner)
        self.other_parts: list[Json] = []
        """Of a content that comes as a list."""
        self.fragments = Fragments()
        self.reasoning = Reasoning()
        self.finish_reason: str | None = None
        self.closing_fields: Json = {}
        self.role_sent = False

    def end(self, reason: str, choice: Json) -> None:
        # Some servers put a finish reason on every chunk. A cut or a failure must not be forgotten.
        if known_finish(self.finish_reason) in (None, "stop"):
            self.finish_reason = reason
        fields = wire.without_bad_call_marks(choice)
        self.closing_fields = {key: value for key, value in fields.items() if key not in ("delta", "logprobs")}

    def turn(self) -> Turn:
        calls = [call.entry() for call in self.fragments.calls]
        said = content.assembled(self.other_parts, self.text.getvalue())
        message = {"role": "assistant", "content": said, **self.reasoning.fields(), "tool_calls": calls}
        return self.as_streamed(wire.read_turn(message, self.finish_reason or ""))
