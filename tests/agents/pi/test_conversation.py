import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factory.agents.pi import conversation
from factory.agents.pi.conversation import Entry, read_conversation


def line(text):
    message = {"role": "user", "content": [{"type": "text", "text": text}]}
    return json.dumps({"type": "message", "message": message}, ensure_ascii=False).encode()


@given(st.lists(st.tuples(st.text(), st.booleans())), st.integers(0, 8), st.integers(1, 200), st.booleans())
def test_the_last_whole_messages_are_read_wherever_the_blocks_fall(tmp_path, messages, last, block, ends_line):
    path = tmp_path / "conversation.jsonl"
    lines = [b'{"type":"session"}', *(line(text)[:-6] if torn else line(text) for text, torn in messages)]
    path.write_bytes(b"\n".join(lines) + b"\n" * ends_line)
    whole = [Entry("user", text) for text, torn in messages if not torn]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(conversation, "BLOCK", block)
        assert read_conversation(path, last) == whole[max(0, len(whole) - last) :]


def test_only_the_tail_of_a_long_conversation_is_read(tmp_path):
    path = tmp_path / "conversation.jsonl"
    with path.open("wb") as file:
        file.seek(50 * 2**20)
        file.write(b"\n" + line("Earlier") + b"\n" + line("Last") + b"\n")
    tracemalloc.start()
    try:
        assert read_conversation(path, 1) == [Entry("user", "Last")]
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_a_missing_conversation_or_a_link_in_its_place_has_no_entries(tmp_path):
    (tmp_path / "other").write_bytes(line("Another agent's"))
    (tmp_path / "link").symlink_to("other")
    assert read_conversation(tmp_path / "missing", 5) == read_conversation(tmp_path / "link", 5) == []
