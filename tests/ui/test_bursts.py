import asyncio

from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from kgexplain.ui.runtime import bursts


def frame(**fields):
    return {"type": "websocket.send", "bytes": ForwardMsg(**fields).SerializeToString()}


RUNNING, IDLE = (frame(session_status_changed={"script_is_running": state}) for state in (True, False))
ELEMENT = frame(delta={"new_element": {"text": {"body": "a"}}})


def counts_after_each(steps):
    """How many messages the browser has after each step: a message, or seconds to wait."""
    sent, counts = [], []

    async def browser(message):
        sent.append(message)

    async def page(scope, receive, send):
        for step in steps:
            await (send(step) if isinstance(step, dict) else asyncio.sleep(step))
            counts.append(len(sent))

    asyncio.run(bursts.Bursts(page)({"type": "websocket"}, None, browser))
    assert sent == [step for step in steps if isinstance(step, dict)]
    return counts


def test_a_page_leaves_whole_and_in_order_and_other_messages_at_once():
    steps = [{"type": "websocket.accept"}, RUNNING, ELEMENT, ELEMENT, IDLE, frame(heartbeat_ack=True)]
    assert counts_after_each(steps) == [1, 1, 1, 1, 5, 6]


def test_a_slow_page_is_sent_in_parts(monkeypatch):
    monkeypatch.setattr(bursts, "LONGEST_HOLD", 0.001)
    steps = [RUNNING, ELEMENT, 0.1, ELEMENT, {"type": "websocket.close"}]
    assert counts_after_each(steps) == [0, 0, 2, 2, 4]
