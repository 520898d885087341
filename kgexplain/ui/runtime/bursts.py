"""Send a page's updates to the browser in one burst.

Streamlit sends each element as it is made, and the browser renders the whole page again for every group that
arrives. Holding them until the page is finished saves one or two of those renders.
"""

import asyncio
from contextlib import suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

LONGEST_HOLD = 0.2  # seconds; a slow page still shows its progress
_OF_A_PAGE = {"new_session", "page_config_changed", "page_info_changed", "navigation", "delta", "ref_hash"}
_OF_A_PAGE |= {"script_finished", "page_profile", "auto_rerun", "stop_auto_rerun"}


class Bursts:
    """ASGI middleware. It changes when WebSocket messages leave, never their content or order."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket":
            return await self.app(scope, receive, send)
        outbox = _Outbox(send)
        try:
            await self.app(scope, receive, outbox.put)
        finally:
            outbox.stop_timer()


class _Outbox:
    def __init__(self, send: Send) -> None:
        self._send, self._sending = send, asyncio.Lock()
        self._held: list[Message] = []
        self._timer: asyncio.Task[None] | None = None

    async def put(self, message: Message) -> None:
        async with self._sending:
            self._held.append(message)
            if not _more_follows(message):
                self.stop_timer()
                await self._flush()
            elif self._timer is None:
                self._timer = asyncio.create_task(self._flush_later())

    def stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    async def _flush_later(self) -> None:
        await asyncio.sleep(LONGEST_HOLD)
        async with self._sending:
            self._timer = None
            with suppress(OSError, RuntimeError):  # the browser has left, which Streamlit notices by itself
                await self._flush()

    async def _flush(self) -> None:
        held, self._held = self._held, []
        for message in held:
            await self._send(message)


def _more_follows(message: Message) -> bool:
    """Whether this is part of a page that is still being made."""
    if not message.get("bytes"):
        return False
    update = ForwardMsg.FromString(message["bytes"])
    kind = update.WhichOneof("type")
    if kind == "session_status_changed":
        return update.session_status_changed.script_is_running
    return kind in _OF_A_PAGE
