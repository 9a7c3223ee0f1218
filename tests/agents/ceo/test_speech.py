from base64 import b64encode
from hashlib import sha384

import pytest

from factory.agents.ceo.speech import settled
from factory.redaction.redactor import Redactor

PHRASE = "zq81 made-up kx77 phrase9"
LINE = b64encode(sha384(b"made up").digest()).decode()
BLOCK = "\n".join(["-----BEGIN PRIVATE" + " KEY-----", LINE, LINE[::-1], "-----END PRIVATE" + " KEY-----"])


@pytest.mark.parametrize(("secret", "part"), [("zq81madeup7key", "zq8"), (PHRASE, "zq8"), (BLOCK, LINE[:5])])
def test_no_part_of_a_secret_shows_wherever_a_chunk_ends(secret, part):
    known = {} if secret is BLOCK else {secret: "key"}
    redactor, text = Redactor(b"k" * 32, known), f"It is {secret} as you see. "
    shown = [redactor.text(settled(text[:end], known)) for end in range(len(text) + 1)]
    assert not any(part in piece for piece in shown)
    assert shown[-1].endswith("as you see. ")
