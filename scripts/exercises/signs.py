"""Signs, signals, and text in boxes and in tables."""

from random import Random

from exercises.canvas import Canvas, Exercise, listed, near, some_colours
from exercises.topics import topic, words

_SIGNALS = {
    "red": ["stop", "wait", "come to a halt", "stop at the line"],
    "yellow": ["slow down", "get ready to stop", "take care and slow down"],
    "green": ["go", "drive on", "keep going", "cross the junction"],
}


def sign(chance: Random) -> Exercise:
    canvas, pick, sort = (
        Canvas(chance, background=chance.choice([None, None, "skyblue"])),
        chance.choice,
        chance.random(),
    )
    case = pick([str.upper, str.upper, str.title, str.lower])
    colour = pick(["red", "blue", "green", "yellow", "black", ""])
    options, noun = [case(word) for word in words(chance, 5)], "word"
    if sort < 0.25:
        options, noun = [str(number) for number in chance.sample(range(1, pick([20, 100, 1000, 10000])), 5)], "number"
    elif sort < 0.32:
        options, noun = [case(letter) for letter in chance.sample("abdefghmnqrt", 5)], "letter"
    elif sort < 0.42:
        options, noun = [case(" ".join(words(chance, 2))) for _ in range(5)], "text"
    left, mark, right = chance.randint(2, 12), pick("+-x"), chance.randint(1, 9)
    text, (x, y) = (
        f"{left} {mark} {right} = ?" if sort > 0.85 else options[0],
        (canvas.width / 2, canvas.height * chance.uniform(0.35, 0.5)),
    )
    wide, high = canvas.width * chance.uniform(0.25, 0.46), canvas.height * chance.uniform(0.12, 0.3)
    if colour:
        canvas.pen.line((x, y, x, pick([y, canvas.height])), "grey", canvas.width // 30)
        box = x - wide, y - high, x + wide, y + high
        canvas.pen.rounded_rectangle(box, pick([0, 12, high]), canvas.paint(colour), pick([None, "black", "white"]), 4)
    ink = None if colour in ("", "yellow") else "white"
    canvas.text((x, y), text, high * chance.uniform(0.4, 1.3), fill=ink, room=wide * 1.6)
    if sort > 0.85:
        value = {"+": left + right, "-": left - right, "x": left * right}[mark]
        question = pick(["What is the result?", "Solve the problem in the picture.", "What number is missing?"])
        reason = f'The image reads "{text}". {left} {mark} {right} = {value}.'
        return Exercise(canvas.image, question, str(value), near(value), reason)
    thing = "sign" if colour else "image"
    questions = [f"What does the {thing} say?", f"What {noun} is {pick(['written on', 'on', 'shown in'])} the {thing}?"]
    return Exercise(
        canvas.image, pick(questions), text, options, f'The {noun} on the {colour or "plain"} {thing} reads "{text}".'
    )


def labels(chance: Random) -> Exercise:
    canvas, count = Canvas(chance), chance.randint(2, 4)
    colours, texts = (
        some_colours(chance, count),
        chance.choice([words(chance, count), list(map(str, chance.sample(range(99), count)))]),
    )
    for at, (colour, text) in enumerate(zip(colours, texts, strict=True)):
        high, wide = canvas.height / count, canvas.width
        canvas.pen.rectangle((wide * 0.2, high * (at + 0.1), wide * 0.8, high * (at + 0.9)), canvas.paint(colour))
        ink = "black" if colour in ("yellow", "pink", "orange") else "white"
        canvas.text((wide / 2, high * (at + 0.5)), text, high * 0.45, fill=ink, room=wide / 2)
    at, seen = (
        chance.randrange(count),
        listed(f'"{text}" on {colour}' for text, colour in zip(texts, colours, strict=True)),
    )
    asked = [
        (f"What is written in the {colours[at]} box?", texts),
        (f'What colour is the box that says "{texts[at]}"?', colours),
    ]
    question, options = chance.choice(asked)
    return Exercise(canvas.image, question, options[at], options, f"The boxes read {seen}.")


def lights(chance: Random) -> Exercise:
    canvas, pick = Canvas(chance, chance.uniform(0.6, 1.4), chance.choice([None, None, "skyblue"])), chance.choice
    lit, radius = pick(list(_SIGNALS)), canvas.side * chance.uniform(0.06, 0.12)
    x, y = canvas.width * chance.uniform(0.3, 0.7), canvas.height * chance.uniform(0.44, 0.52)
    canvas.pen.line((x, y, x, canvas.height), pick(["grey", "black"]), int(radius * pick([0, 0.4, 0.7])))
    box = (x - 1.4 * radius, y - 3.7 * radius, x + 1.4 * radius, y + 3.7 * radius)
    canvas.pen.rounded_rectangle(box, radius * chance.uniform(0, 0.8), pick(["black", "#262626", "#383838"]))
    is_tinted, grey = chance.random() < 0.4, chance.randint(60, 110)
    for at, lamp in enumerate(_SIGNALS, -1):
        bright = canvas.paint(lamp)
        dark = tuple(part // 4 if is_tinted else grey for part in bright)
        canvas.pen.circle((x, y + at * 2.3 * radius), radius, bright if lamp == lit else dark)
    seen = f"The image shows a traffic light, and its {lit} lamp is on."
    if chance.random() < 0.35:
        question = pick(["Which light is on?", "What colour does the traffic light show?"])
        return Exercise(canvas.image, question, lit, list(_SIGNALS), seen)
    meanings = {lamp: pick(wordings) for lamp, wordings in _SIGNALS.items()}
    question = pick(["What must a car do now?", "What does this light mean?", "You drive up to this. What do you do?"])
    reason = f"{seen} {lit.capitalize()} means {meanings[lit]}."
    return Exercise(canvas.image, question, meanings[lit], list(meanings.values()), reason)


def table(chance: Random) -> Exercise:
    canvas, pick = Canvas(chance, chance.uniform(1, 1.8)), chance.choice
    row, measure, names = topic(chance, chance.randint(3, 6))
    heads = [
        measure,
        *chance.sample(["age", "height", "weight", "stock", "goals", "total", "count"], pick([0, 0, 1, 2])),
    ]
    chance.shuffle(heads)
    values = {head: chance.sample(range(1, pick([13, 40, 100, 500])), len(names)) for head in heads}
    cells = [[row.title(), *map(str.title, heads)], *zip(names, *values.values(), strict=True)]
    margin, rules, anchor = (
        canvas.side * chance.uniform(0.02, 0.14),
        pick(["grid", "grid", "lines", "none"]),
        pick(["mm", "lm"]),
    )
    wide, high = (canvas.width - 2 * margin) / len(cells[0]), (canvas.height - 2 * margin) / len(cells)
    size, band = max(12, min(high * chance.uniform(0.3, 0.55), 30)), pick([None, "#dddddd", "#c5d9f1", "#2f4b7c"])
    for down, texts in enumerate(cells):
        for across, text in enumerate(texts):
            x, y = margin + across * wide, margin + down * high
            canvas.pen.rectangle(
                (x, y, x + wide, y + high), None if down else band, "black" if rules == "grid" else None
            )
            if rules == "lines":
                canvas.pen.line((x, y + high, x + wide, y + high), "grey")
            ink = "white" if band == "#2f4b7c" and not down else None
            canvas.text(
                (x + (wide / 2 if anchor == "mm" else 8), y + high / 2), str(text), size, anchor, ink, wide - 12
            )
    head = pick(heads)
    return about_values(
        canvas, f"The {head} column of the table", row, head, dict(zip(names, values[head], strict=True))
    )


def about_values(canvas: Canvas, source: str, row: str, measure: str, values: dict[str, int]) -> Exercise:
    """A question on values that can be read exactly."""
    pick, image, names, sort = canvas.chance.choice, canvas.image, list(values), canvas.chance.random()
    seen, (one, other) = (
        f"{source} gives {listed(f'{name} {value}' for name, value in values.items())}.",
        canvas.chance.sample(names, 2),
    )
    if sort < 0.4:
        word = pick(["highest", "most", "largest", "lowest", "fewest", "smallest"])
        best = (max if word in ("highest", "most", "largest") else min)(names, key=values.__getitem__)
        question = pick([f"Which {row} has the {word} {measure}?", f"Which one had the {word} {measure}?"])
        return Exercise(image, question, best, names, f"{seen} The {word} is {values[best]}, for {best}.")
    if sort < 0.72:
        questions = [
            f"What is the {measure} of {one}?",
            f"How many {measure} does {one} have?",
            f"What is the value for {one}?",
        ]
        wrong = [*map(str, values.values()), *near(values[one])[:2]]
        question = pick(questions[:2] if "table" in source else questions)
        return Exercise(image, question, str(values[one]), wrong, f"{source} gives {values[one]} for {one}.")
    if sort < 0.82:
        return Exercise(
            image, f"Which {row} has a {measure} of {values[one]}?", one, names, f"{seen} {values[one]} is for {one}."
        )
    one, other = sorted([one, other], key=values.__getitem__, reverse=True)
    both, is_sum = f"{source} gives {values[one]} for {one} and {values[other]} for {other}.", sort > 0.93
    value = values[one] + values[other] * (1 if is_sum else -1)
    question = (
        f"What is the total {measure} of {one} and {other}?"
        if is_sum
        else f"How many more {measure} has {one} than {other}?"
    )
    return Exercise(
        image,
        question,
        str(value),
        near(value),
        f"{both} {values[one]} {'+' if is_sum else '-'} {values[other]} = {value}.",
    )
