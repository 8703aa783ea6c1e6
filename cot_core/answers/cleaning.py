"""Cut a model's output down to its own answer, without markup."""

import re

_MAX_CHARACTERS = 20_000
_NEXT_QUESTION = re.compile(r"\n[ *#]{0,8}(?:Q|Question)[ \d]{0,4}[*]{0,2}:")
_SOME_ANSWER = re.compile(r"\d|answer(?: is|:)|\byes\b|\bno\b|\([A-Z]\)", re.IGNORECASE)
_AFTERWORD = re.compile(
    r"(?:^|(?<=[.!] ))[ *(#]{0,8}(?:Let me know|I hope|Hope th|Feel free|Would you like|Note:|Verification|"
    r"(?:Let's |Let me |To )(?:double-check|check|verify)|Check[*]{0,2}:)[^\n]{0,300}\Z",
    re.MULTILINE,
)


def without_thinking(output: str) -> str:
    """What follows a reasoning model's thinking; nothing if that never ends."""
    after = re.split(r"</think(?:ing)?>|\[/THINK\]", output)[-1]
    return re.split(r"<think(?:ing)?>|\[THINK\]", after)[0]


def own_answer(output: str) -> str:
    """Without the thinking, the next question that models go on to invent, and closing remarks."""
    text = without_thinking(output).strip().replace("\r\n", "\n")
    # A question that comes before any answer is the model repeating ours.
    begun = _SOME_ANSWER.search(text)
    following = _NEXT_QUESTION.search(text, begun.end()) if begun else None
    text = text[: following.start() if following else None][-_MAX_CHARACTERS:].strip()
    while (closing := _AFTERWORD.search(text, max(1, len(text) - 320))) and not re.search(
        r"(?i)answer is|boxed|final answer", closing[0]
    ):
        text = text[: closing.start()].strip()
    text = re.sub(r"~~[^~\n]{1,80}~~|</answer>|```\w*", "", text)
    return re.sub(r'<answer>|"(?:final_)?answer": ?', "\nFinal answer: ", text)


def without_latex(text: str) -> str:
    text = re.sub(r"\\(?:text\w{0,2}|math\w\w|boxed)\s*\{([^{}]{0,200})\}", r"\1", text)
    return re.sub(r"\\[()\[\]]|\$\$|\\[,;! ]", " ", text)


def sentences(text: str) -> list[str]:
    """Never empty."""
    parts = re.split(r"(?<=[.!?。])(?<!\b[A-Z]\.)(?<!\b(?:St|Mr|Dr|Mt)\.)\s+|\n+", text)
    return [part.strip()[-1000:] for part in parts if re.search(r"\w", part)] or [""]


def gives_up(sentence: str) -> bool:
    pattern = (
        r"\b(?:cannot|can't|can not|impossible to|unable to) (?:be )?(?:determin|tell|know|answer|calculat)"
        r"|\b(?:not enough|insufficient) information|(?:^|\bis )unknown\b|\b(?:not|don't) know\b"
    )
    return bool(re.search(pattern, sentence, re.IGNORECASE))
