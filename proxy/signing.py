"""Signs what toolmend sends to an owner's own services, in the form of Standard Webhooks."""

import base64
import hmac
import secrets
import time

_MIN_KEY_BYTES = 24


def checked_secret(secret: str) -> str:
    """Raises ValueError, which does not quote it."""
    try:
        is_sound = len(_key_of(secret)) >= _MIN_KEY_BYTES
    except ValueError:
        is_sound = False
    if not is_sound:
        raise ValueError("expected whsec_ and at least 24 bytes in Base64, as from `openssl rand -base64 32`")
    return secret


def signed_headers(body: bytes, secret: str, message_id: str | None = None) -> list[tuple[bytes, bytes]]:
    """A message that is sent again keeps its id."""
    own_id, moment = (message_id or f"msg_{secrets.token_hex(12)}").encode(), b"%d" % time.time()
    signature = hmac.digest(_key_of(secret), b".".join((own_id, moment, body)), "sha256")
    return [
        (b"content-type", b"application/json"),
        (b"accept-encoding", b"identity"),
        (b"user-agent", b"toolmend"),
        (b"webhook-id", own_id),
        (b"webhook-timestamp", moment),
        (b"webhook-signature", b"v1," + base64.b64encode(signature)),
    ]


def _key_of(secret: str) -> bytes:
    return base64.b64decode(secret.strip().removeprefix("whsec_"), validate=True)
