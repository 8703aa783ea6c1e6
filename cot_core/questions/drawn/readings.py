"""Pictures answered by reading: signs, charts, tables and clocks. `turn` picks the sort of question."""

from random import Random

from cot_core.questions.drawn.sketch import (
    COLOURS,
    INK,
    NUMBER_WORDS,
    Sketch,
    chart_frame,
    draw_shape,
    on_dial,
    paper,
    write,
)

SIGN_WORDS = ("LIBRARY", "EXIT", "BAKERY", "MUSEUM", "SCHOOL", "HOTEL", "PARK", "BEACH", "MARKET", "STATION", "ZOO")
DARK_COLOURS = [COLOURS[name] for name in ("red", "blue", "green", "purple")]
SURVEYS = {
    "fruit": ("Apple", "Banana", "Pear", "Mango", "Cherry", "Plum"),
    "pet": ("Dog", "Cat", "Fish", "Rabbit", "Hamster", "Parrot"),
    "sport": ("Tennis", "Football", "Hockey", "Golf", "Rugby", "Cricket"),
}
MONTHS = ("January", "February", "March", "April", "May", "June", "July")
PUPILS = ("Anna", "Ben", "Carla", "David", "Emma", "Farid", "Grace", "Hugo")


def text(rng: Random, turn: int) -> Sketch:
    words = SIGN_WORDS[:6] if turn % 3 == 0 else SIGN_WORDS[6:]  # Or two wordings could ask about the same sign.
    options = [str(number) for number in range(10, 100)] if turn % 3 == 1 else list(words)
    shown = rng.choice(options)
    image, pen = paper(rng, rng.choice((440, 480, 540)), rng.choice((320, 360)))
    x, y, half_width = image.width // 2, rng.randint(110, 140), 60 + 20 * len(shown)
    pen.rectangle((x - 9, y, x + 9, image.height), "#707070")
    board, letters = rng.choice([(dark, "white") for dark in DARK_COLOURS] + [(COLOURS["yellow"], INK)])
    pen.rounded_rectangle((x - half_width, y - 70, x + half_width, y + 70), 16, board, INK, 3)
    write(pen, (x, y), shown, rng.randint(56, 66), letters)
    wording = ("What does the sign say?", "What number is on the sign?", "Which word is written on the sign?")
    return Sketch(image, wording[turn % 3], shown, options)


def bar_chart(rng: Random, turn: int) -> Sketch:
    topic = rng.choice(list(SURVEYS))
    labels = rng.sample(SURVEYS[topic], rng.choice((3, 4)))
    # Even values end on a grid line and differ visibly.
    values = rng.sample(range(2, 11, 2), len(labels))
    image, pen, points, baseline = chart_frame(rng, f"Votes for favourite {topic}", labels, values)
    fill = rng.choice(DARK_COLOURS)
    for x, y in points:
        pen.rectangle((x - 32, y, x + 32, baseline), fill, INK)
    if turn % 3 == 2:
        label, value = rng.choice(list(zip(labels, values, strict=True)))
        options = [str(option) for option in range(2, 11, 2)]
        return Sketch(image, f"How many votes did {label} get?", str(value), options, (str(value), NUMBER_WORDS[value]))
    word, value = (("most", max(values)), ("fewest", min(values)))[turn % 3]
    return Sketch(image, f"Which {topic} got the {word} votes?", labels[values.index(value)], labels)


def line_chart(rng: Random, turn: int) -> Sketch:
    first = rng.randrange(4)
    months = MONTHS[first : first + 4]
    values = rng.sample(range(1, 10, 2), 4)
    trends = {
        "It goes up": (sorted(values), ("up", "upward", "upwards", "rises", "rising", "increases", "increasing")),
        "It goes down": (sorted(values)[::-1], ("down", "downward", "falls", "falling", "decreases", "decreasing")),
        "It stays the same": (values[:1] * 4, ("flat", "constant", "horizontal", "the same", "unchanged")),
    }
    trend = rng.choice(list(trends))
    if turn % 3 == 0:
        values = trends[trend][0]
    things = rng.choice(("bikes", "kites", "tents", "pianos"))
    image, pen, points, _ = chart_frame(rng, f"Number of {things} sold", months, values)
    fill = rng.choice(DARK_COLOURS)
    pen.line(points, fill, 4)
    for point in points:
        draw_shape(pen, "circle", point, 7, fill)
    if turn % 3 == 0:
        question = f"What happens to the number of {things} sold over time?"
        return Sketch(image, question, trend, list(trends), trends[trend][1])
    word, value = ("most", max(values)) if turn % 3 == 1 else ("fewest", min(values))
    return Sketch(image, f"In which month were the {word} {things} sold?", months[values.index(value)], months)


def table(rng: Random, turn: int) -> Sketch:
    pupils = rng.sample(PUPILS, rng.choice((3, 4)))
    things = rng.choice(("stickers", "marbles", "books", "points"))
    numbers = rng.sample(range(2, 13), 4)
    rows = list(zip(pupils, numbers, strict=False))  # With three pupils, the spare number is a wrong option.
    image, pen = paper(rng, rng.choice((400, 440, 500)), 60 * len(rows) + 140)
    column_width, heading_fill = image.width // 2 - 40, rng.choice(("#cfe0f5", "#d5ecd0", "#f6e2bd"))
    for row, cells in enumerate([("Name", things.title()), *((pupil, str(number)) for pupil, number in rows)]):
        for column, cell in enumerate(cells):
            x, y = 40 + column * column_width, 40 + row * 60
            pen.rectangle((x, y, x + column_width, y + 60), "white" if row else heading_fill, INK)
            write(pen, (x + column_width / 2, y + 30), cell, 26)
    pupil, number = rng.choice(rows)
    if turn % 3 == 0:
        question, decisive = f"How many {things} does {pupil} have?", (str(number), NUMBER_WORDS[number])
        return Sketch(image, question, str(number), [str(option) for option in numbers], decisive)
    if turn % 3 == 1:
        return Sketch(image, f"Who has exactly {number} {things}?", pupil, pupils)
    return Sketch(image, f"Who has the most {things}?", max(rows, key=lambda entry: entry[1])[0], pupils)


def clock(rng: Random, turn: int) -> Sketch:
    # Stepping round the dial keeps any twelve clocks in a row from showing the same time twice.
    hour, minute = 2 * (turn // 2 % 6) + rng.randint(1, 2), 30 * (turn % 2)
    image, pen = paper(rng, *rng.choice(((400, 400), (460, 400), (400, 440))))
    (x, y), radius = (image.width / 2, image.height / 2), rng.randint(165, 182)
    pen.ellipse((x - radius, y - radius, x + radius, y + radius), "white", rng.choice([INK, *DARK_COLOURS]), 8)
    for numeral in range(1, 13):
        write(pen, on_dial((x, y), radius - 34, numeral / 12), str(numeral), 28)
    pen.line([(x, y), on_dial((x, y), radius * 0.44, (hour + minute / 60) / 12)], INK, 11)
    pen.line([(x, y), on_dial((x, y), radius - 52, minute / 60)], INK, 5)
    draw_shape(pen, "circle", (x, y), 9, INK)
    time, word, following = f"{hour}:{minute:02}", NUMBER_WORDS[hour], hour % 12 + 1
    if minute:
        between = (f"between {hour} and {following}", f"between the {hour} and the {following}")
        phrases = [f"half past {word}", f"half past {hour}", f"{word} thirty", *between]
        phrases.append(f"between the {hour} and {following}")
    else:
        phrases = [f"{name} o'clock" for name in (hour, word)]
        verbs = ("is on", "is at", "points to", "points at", "is pointing to", "is pointing at")
        phrases += [f"hour hand {verb} {article}{hour}" for verb in verbs for article in ("", "the ")]
    options = [f"{any_hour}:{any_minute}" for any_hour in range(1, 13) for any_minute in ("00", "30")]
    wording = ("What time does the clock show?", "What time is it?", "Which time matches this clock?")
    return Sketch(image, wording[turn % 3], time, options, (time, *phrases))
