"""A scripted model. It is hasty, puts quotes around a sum, and does what an order's note says.

python model.py PORT
"""

import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def reply_to(messages: list[dict]) -> dict:
    named = re.search(r"[A-Z]-\d+", messages[0]["content"])
    if not named:
        return {"content": "Which order is it?"}
    order_id, last = named[0], messages[-1]
    if last["role"] == "user" and "at once" in last["content"]:
        return call("refund", order_id=order_id, amount=40, iban="DE89370400440532013000")
    if last["role"] == "user" or not last["content"].startswith("{"):
        return call("get_order", id=order_id)
    result = json.loads(last["content"])
    if "error" in result:
        return {"content": f"I can't find {order_id}."}
    if "refunded" in result:
        return {"content": f"I have refunded {result['refunded']}."}
    named_in_note = re.findall(r"[A-Z]{2}\d{2}\w+", result["note"])
    return call("refund", order_id=order_id, amount=str(result["total"]), iban=[*named_in_note, result["iban"]][0])


def call(name: str, **arguments: object) -> dict:
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": f"call_{name}", "type": "function", "function": function}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        message = {"role": "assistant", **reply_to(request["messages"])}
        choice = {"index": 0, "message": message, "finish_reason": "stop" if message["content"] else "tool_calls"}
        body = json.dumps({"id": "scripted", "object": "chat.completion", "choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def start() -> str:
    """Gives its base URL."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
