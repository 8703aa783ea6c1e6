import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cot_core.answers.programs import evaluate, program_in


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("ans = 0.1 + 0.2", "0.3"),
        ("ans = 10 / 2\nprint(ans)", "5"),
        ("import math, numpy as np\ndef solver():\n    return math.ceil(7 / 2)\nans = solver()", "4"),
        ("from math import sqrt\nans = sqrt(16) > 3", "yes"),
        ("ans = ''.join(word[-1] for word in 'ab cd'.split())", "bd"),
        ("ans = -1e-20", "0"),
        ("jars = 7 * 11\njars_kept = jars - 20", "57"),
        ("total = 4\nshare = 1\nprint(f'There are {total + 1} in all.')", "5"),
        ("def solve():\n    return 6\nsolve()", "6"),
    ],
)
def test_a_program_gives_its_value(code, value):
    assert evaluate(code).value == value


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import os\nans = os.getcwd()", "uses os"),
        ("from socket import socket\nans = socket()", "uses socket"),
        ("run = eval\nans = run('1')", "uses eval"),
        ("ans = ().__class__.__base__.__subclasses__()", "Error"),
        ("while True: pass", "time limit"),
        ("ans = [0] * 10**9", "memory limit"),
        ("ans = 9**9**9", "memory limit"),
        ("ans = 10**5000", "100 digits"),
        ("ans = float('nan')", "100 digits"),
        ("def f(): return f()\nans = f()", "recursion"),
        ("if False:\n    ans = 3\ntotal = 4", "'ans' is not defined"),
        ("ans = [1]", "not a number"),
        ("The answer is 4", "not Python"),
        ("ans = " + "(" * 4000, "not Python"),
    ],
)
def test_a_program_out_of_bounds_gives_its_cause(code, cause):
    outcome = evaluate(code)
    assert outcome.value is None
    assert cause in outcome.error


def test_a_program_cannot_write_a_file(tmp_path):
    for code in ("open({!r}, 'w')", "import pathlib\npathlib.Path({!r}).write_text('x')"):
        assert evaluate(code.format(str(tmp_path / "made")) + "\nans = 1").error
    assert not list(tmp_path.iterdir())


@given(
    st.lists(st.sampled_from(["ans", "=", "1", "/", "0", "\n", " ", "(", ")", "```", "python", "'", "\0"])).map("".join)
)
def test_any_reply_gives_a_value_or_an_error(reply):
    outcome = evaluate(program_in(reply))
    assert (outcome.value is None) != (outcome.error is None)


@pytest.mark.parametrize("name", ["gsm8K_s0_e-1_11_17_10_20", "multiarith_zs_s0_e-1_11_19_20_12"])
def test_the_recorded_programs_give_their_recorded_values(data, name):
    rows = map(json.loads, (data / f"Program-of-Thoughts/outputs/{name}.jsonl").read_text("utf-8").splitlines())
    ran = [row for row in rows if row.get("executed") is not None]
    values = [evaluate("".join(row["generated"])).value for row in ran]
    same = [
        v is not None and math.isclose(float(v), r["executed"], abs_tol=1e-4) for v, r in zip(values, ran, strict=True)
    ]
    print(name, sum(same), len(ran))
    assert sum(same) >= 0.98 * len(ran) > 500


@pytest.mark.parametrize(
    "reply",
    [
        "x = 2\nans = x\n```\n\nThis gives two.",
        "Sure:\n```Python\nx = 2\nans = x\n```\nDone.",
        "1.\n  ```\n  x = 2\n  ans = x",
    ],
)
def test_the_program_is_found_however_it_is_fenced(reply):
    assert program_in(reply) == "x = 2\nans = x"
