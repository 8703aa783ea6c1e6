"""Program of Thoughts (Chen et al., 2022): the model writes Python, and the value of `ans` is the answer."""

from cot_core.answers.programs import evaluate, program_in
from cot_core.answers.reading import read_answer
from cot_core.methods.method import Context, Method, Solution, failure_of
from cot_core.methods.views import Program
from cot_core.models.runner import Recipe
from cot_core.prompts.chain import Chain
from cot_core.prompts.prompt import Prompt
from cot_core.questions.question import Question

_LEAD = "\n```python\n"
_EXAMPLES = """Answer each question with a short Python program that puts the answer in `ans`.

Q: Take the last letter of each word in "Carla Dmitri" and join them into one string.
A:
```python
words = "Carla Dmitri".split()
ans = "".join(word[-1] for word in words)
```

Q: Is a century longer than 900 months?
A:
```python
months_in_century = 100 * 12
ans = months_in_century > 900
```

Q: A kite costs $60. Its price is cut by 15%. How many dollars does it cost now?
A:
```python
price = 60
cut = price * 15 / 100
ans = price - cut
```

Q: After lending out 17 maps and buying 6, a library has 45 maps. How many did it have at first?
A:
```python
maps_now = 45
maps_before_buying = maps_now - 6
ans = maps_before_buying + 17
```

Q: A roofer must lay 90 tiles and has laid 66. He lays 8 tiles an hour. How many hours does the rest take?
A:
```python
tiles_left = 90 - 66
tiles_per_hour = 8
ans = tiles_left / tiles_per_hour
```"""


def solve(question: Question, context: Context) -> Recipe[Solution]:
    prompt, prompter = (
        Prompt(question.wording, trigger=_LEAD, instructions=_EXAMPLES, task=question.task),
        context.prompter,
    )
    # A chat model opens a fence of its own, where any other closes ours.
    ends = ("\nQ:",) if prompter.chats else ("\nQ:", "```")
    call = yield from prompter.write(prompt, prompter.budget.reasoning, ends, lasting=True, draw=context.draw)
    if failed := failure_of([call]):
        return failed
    code = program_in(call.own_text)
    if call.reply.finish == "length":
        return Solution(Chain((call,), None), view=Program(code, None, "It was cut off, so it was not run."))
    ran = evaluate(code)
    answer = None if ran.value is None else read_answer(f"The answer is {ran.value}.", question).answer
    return Solution(Chain((call,), answer), view=Program(code, ran.value, ran.error))


METHOD = Method("program", "Program of Thoughts", "The model writes Python, and a sandbox runs it.", 120, solve)
