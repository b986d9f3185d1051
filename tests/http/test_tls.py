"""An upstream's certificate is verified."""

import ssl
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import trustme


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def upstream(authority):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        yield f"https://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def test_an_unknown_authority_is_refused(start, upstream):
    response = start(upstream=upstream).http.get("/v1/models")
    assert response.status_code == 502
    assert "certificate verify failed" in response.json()["error"]["message"]


def test_ssl_cert_file_names_the_authority(start, upstream, authority):
    with authority.cert_pem.tempfile() as path:
        response = start(upstream=upstream, SSL_CERT_FILE=path).http.get("/v1/models")
    assert response.headers["server"].startswith("SimpleHTTP")
