"""The dialects. The first words the errors of a route that is none's."""

from proxy.dialects.chat.dialect import CHAT
from proxy.dialects.gemini.dialect import GEMINI
from proxy.dialects.messages.dialect import MESSAGES
from proxy.dialects.ollama.dialect import OLLAMA
from proxy.dialects.responses.dialect import RESPONSES

DIALECTS = (CHAT, RESPONSES, MESSAGES, OLLAMA, GEMINI)
