"""An open model behind a local server. It can't tell whether toolmend is there."""

import json

from tests.support.provider import Provider
from tests.support.script import Says, fails

_ASKED_FOR_A_REPLY = ("/chat/completions", "/responses", "/messages")


class Model(Provider):
    """Gives the task's replies in order until the file is there, and then says so.

    It decodes greedily: the same conversation gets the same reply. Where a real model would read in a tool's result
    that the work is done, this one looks at the file.
    """

    def __init__(self, task, agent, path):
        super().__init__()
        for dialect in self.dialects.values():
            dialect.validate = lambda request: None  # What this server refuses is the task's to say.
        self.improvise = self._answer
        self.asked = []
        self._task, self._path = task, path
        self._replies = iter(task.replies(agent, path))
        self._given = {}

    def _answer(self, received):
        if not received.path.partition("?")[0].endswith(_ASKED_FOR_A_REPLY):
            return fails(404, "File Not Found")
        request = received.json
        conversation = json.dumps(request.get("messages") or request["input"])
        self.asked.append(received.body)
        if refusal := self._task.refusal(request):
            return refusal
        if conversation not in self._given:
            self._given[conversation] = self._next_reply()
        reply = self._given[conversation]
        return reply(request) if callable(reply) else reply

    def _next_reply(self):
        if self._path.exists():
            return Says("Done.")
        return next(self._replies, Says("I could not do it."))
