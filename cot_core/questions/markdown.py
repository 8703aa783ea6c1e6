"""Read a quiz in Markdown, as people and chat models write it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from markdown_it import MarkdownIt

from cot_core.questions.lines import check_line_count
from cot_core.questions.outline import Block, read_outline
from cot_core.questions.table import Table

_QUIZ = re.compile(
    r"""^\ {0,8}(?:[-*+]\ +(?:\[[\ xX]\]\ |\**\(?[Aa][.)]\**\ .*\n\s{0,9}[-*+]\ +\**\(?[Bb][.)])
      | (?:\#{1,6}\ +|(?:\d+\.\ +)?\*\*)
        (?:\d+[.)]\ |Q(?:uestion)?\ ?\d|(?:Correct\ )?[Aa]nswer\b|[^\n*]{1,300}\?\**$))""",
    re.MULTILINE | re.VERBOSE,
)
# Only bold is taken for markup. A single star or an underscore is more often arithmetic, or LaTeX.
_BOLD = re.compile(
    r"(?<![\w*])\*\*(?=[^\s*])(.{1,2000}?)(?<=\S)\*\*(?![\d*])|<(?:b|strong)>(.{1,2000}?)</(?:b|strong)>"
)
_FOLD = re.compile(r"</?(?:details|summary)>")
_SHOW = re.compile(r"(?i)<summary>\W*(?:<\w+>)?[\w ]{0,20}?(answer|solution|explanation)\W*(?:</\w+>)?</summary>")


def looks_like_markdown(text: str) -> bool:
    return bool(_QUIZ.search(text[:20_000].replace("\xa0", " ")))


def read_markdown(name: str, text: str) -> Table:
    check_line_count(text := text.replace("\xa0", " "))
    text = re.sub(r"(?s)\A---\n\w+:.*?\n---\n", lambda front: "\n" * front[0].count("\n"), text)
    if fenced := re.fullmatch(r"(?s)\s*```(?:markdown|md|text)?(\n.*)```\s*", text):  # copied from a chat
        text = fenced[1]
    return read_outline(name, list(_blocks(text)))


def _blocks(text: str) -> Iterator[Block]:
    lists: list[int] = []  # the last number of each open list
    begun = Block(0, "")  # what the next line is
    for token in MarkdownIt("commonmark").disable(["inline", "lheading"]).parse(text):
        if token.type.endswith("list_open"):
            lists.append(int(token.attrs.get("start", 1)) - 1)
        elif token.type.endswith("list_close"):
            lists.pop()
        elif token.type == "list_item_open":
            lists[-1] += 1
            begun = Block(0, "", "number" if token.info else "bullet", lists[-1], len(lists) - 1)
        elif token.type == "heading_open" and begun.kind == "plain":
            begun = Block(0, "", "heading")
        elif token.type == "fence" and token.map:
            yield Block(token.map[0] + 1, f"`{' '.join(token.content.split())}`")
        elif token.content and token.map and not token.content.startswith("<!--"):
            for number, line in enumerate(token.content.split("\n"), token.map[0] + 1):
                line = _FOLD.sub("", _SHOW.sub(r"\1: ", line)).strip().removesuffix("\\")
                # The label alone may be left out of the bold.
                is_marked = bool(_BOLD.fullmatch(re.sub(r"^\(?[A-Ja-j][.)] +", "", line)))
                plain = _BOLD.sub(lambda bold: bold[1] or bold[2], line).strip()
                yield replace(begun, line=number, text=plain.strip("=") and plain, is_marked=is_marked)
                begun = Block(0, "")
