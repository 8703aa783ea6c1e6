import sqlite3
from dataclasses import replace

import pytest

from cot_core import open_model
from cot_core.models.cache import ReplyCache
from cot_core.models.protocol import Reply, Request

REQUEST = Request("Q: 1 + 1?\nA:", 16, ("\nQ:",))
REPLY = Reply(" 2.", "stop", "m", 9, 3, 0.5)


@pytest.mark.parametrize("change", [{"prompt": "Q: 1 + 2?\nA:"}, {"max_tokens": 17}, {"stop": ()}, {"raw": True}])
def test_everything_that_shapes_a_reply_is_in_its_key(tmp_path, change):
    cache = ReplyCache(tmp_path / "cache")
    cache.put("m", REQUEST, REPLY)
    assert cache.get("m", REQUEST) == replace(REPLY, origin="cached")
    assert cache.get("m", replace(REQUEST, **change)) is None
    assert cache.get("other", REQUEST) is None


def test_a_format_1_cache_opens(home):
    with sqlite3.connect(home / "replies.sqlite") as stored:
        stored.executescript(
            """PRAGMA user_version = 1;
            CREATE TABLE replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL);
            INSERT INTO replies VALUES ('3838aae81336e6ae0018b7b27bc54678f440cb825349e0d66a92e730c294d00c',
            '{"text": " 2.", "finish": "stop", "model": "m",
              "prompt_tokens": 9, "output_tokens": 3, "seconds": 0.5}');"""
        )
    assert open_model("m", base_url="http://127.0.0.1:8000/v1").recall(REQUEST) == replace(REPLY, origin="cached")


def test_a_damaged_cache_is_reported_once_and_left_alone(tmp_path, caplog):
    (path := tmp_path / "cache").write_text("not a database" * 99)
    cache = ReplyCache(path)
    cache.put("m", REQUEST, REPLY)
    assert (cache.get("m", REQUEST), len(caplog.records)) == (None, 1)
    assert path.read_text().startswith("not a database")
