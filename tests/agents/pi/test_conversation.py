import json

from hypothesis import given
from hypothesis import strategies as st

from factory.agents.pi.conversation import Entry, parse_line


def line(text):
    message = {"role": "user", "content": [{"type": "text", "text": text}]}
    return json.dumps({"type": "message", "message": message}, ensure_ascii=False).encode()


@given(st.text())
def test_only_a_whole_message_gives_an_entry(text):
    assert parse_line(line(text)) == [Entry("user", text)]
    assert parse_line(line(text)[:-6]) == parse_line(b'{"type":"session"}') == []
