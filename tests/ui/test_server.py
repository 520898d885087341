from contextlib import closing
from http.client import HTTPConnection

import pytest


@pytest.mark.parametrize(("host", "status"), [("localhost", 101), ("[::1]", 101), ("rebound.example", 403)])
def test_the_server_answers_under_local_names_only(demo_server, host, status):
    headers = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    headers |= {"Host": f"{host}:{demo_server.port}", "Origin": f"http://{host}:{demo_server.port}"}
    with closing(HTTPConnection("127.0.0.1", demo_server.port)) as connection:
        connection.request("GET", "/_stcore/stream", headers=headers | {"Sec-WebSocket-Key": "A" * 22 + "=="})
        assert connection.getresponse().status == status
