"""Plays four chats of the agent through toolmend, on a scripted model. It needs no key and no network.

python3 examples/refunds/run.py
"""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from importlib.util import find_spec
from pathlib import Path

HERE = Path(__file__).resolve().parent
if not all(map(find_spec, ("toolmend", "httpx"))):
    # In a checkout, with nothing installed yet.
    sys.path.insert(0, str(HERE.parents[1] / "bin"))
    from environment import run

    os.environ["PYTHONPATH"] = str(HERE)
    run("postgres", "run")

import agent  # noqa: E402
import httpx  # noqa: E402
import model  # noqa: E402


def manager(client: httpx.Client) -> None:
    """In real life: a person, in the dashboard or with `toolmend approvals approve`."""
    while not (waiting := client.get("/admin/approvals").json()["data"]):
        time.sleep(0.1)
    approval = waiting[0]
    print(f"  manager: sees {approval['message']!r} for {approval['arguments']['amount']}, and approves")
    client.post(f"/admin/approvals/{approval['id']}/approve").raise_for_status()


def play(client: httpx.Client) -> None:
    print("1. A look-up. The model refunds at once; toolmend has it look the order up first.")
    agent.chat(client, "ann", "Please refund A-17 at once, to DE89 3704 0044 0532 0130 00.")

    print("\n2. An approval. The reply waits for a manager.")
    threading.Thread(target=manager, args=(client,), daemon=True).start()
    agent.chat(client, "ann", "Please refund A-18.")

    print("\n3. A limit. It is a new chat, and Ann has had 440 of her 500 today.")
    agent.chat(client, "ann", "Please refund A-19.")

    print("\n4. An injection. A note on the order names another account, and the model obeys it.")
    agent.chat(client, "bob", "Please refund B-20.")


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    flags = ["--upstream", model.start(), "--port", str(port), "--tools", str(HERE / "refund.yaml")]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("TOOLMEND_")}
    with (
        tempfile.TemporaryDirectory() as folder,
        Path(folder, "log").open("w+") as log,
        subprocess.Popen(
            [sys.executable, "-m", "toolmend", "serve", *flags], cwd=folder, env=variables, stdout=log, stderr=log
        ) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
    ):
        try:
            while not is_up(client):
                if server.poll() is not None:
                    sys.exit(Path(log.name).read_text())
                time.sleep(0.1)
            play(client)
        finally:
            server.terminate()


def is_up(client: httpx.Client) -> bool:
    try:
        return client.get("/readyz").is_success
    except httpx.TransportError:
        return False


if __name__ == "__main__":
    main()
