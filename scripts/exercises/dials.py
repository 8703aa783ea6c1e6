"""Clocks, scales and dice."""

from random import Random

from exercises.canvas import NUMBER_WORDS, Canvas, Exercise, around, near, some_colours

_PIPS = ["4", "08", "048", "0268", "02468", "023568"]  # places on a grid of three by three


def clock(chance: Random) -> Exercise:
    canvas, pick = Canvas(chance, chance.choice([1, 1, 1, chance.uniform(0.8, 1.5)])), chance.choice
    hour, minute = chance.randint(1, 12), pick([0, 0, 0, 0, 30, 30, 30, 15, 45, 5 * chance.randrange(12)])
    centre, radius = (canvas.width / 2, canvas.height / 2), canvas.side * chance.uniform(0.32, 0.48)
    rim = canvas.ink if chance.random() < 0.67 else canvas.paint(some_colours(chance, 1)[0])
    canvas.pen.circle(centre, radius, pick(["white", "white", "ivory", None]), rim, chance.randint(2, 10))
    ticks, every, size = pick([0, 12, 12, 60]), pick([1, 1, 1, 1, 3, 0]), radius * chance.uniform(0.1, 0.22)
    for tick in range(ticks := ticks or (0 if every else 12)):
        inner = 0.95 if ticks == 60 and tick % 5 else 0.9
        canvas.pen.line([around(centre, radius * part, tick / ticks) for part in (inner, 0.98)], canvas.ink, 2)
    reach = radius * chance.uniform(0.72, 0.78 if ticks else 0.85)
    for number in range(every, 13, every) if every else ():
        canvas.text(around(centre, reach, number / 12), str(number), max(size, 11))
    long, thin = chance.uniform(0.62, 0.88), chance.randint(2, 7)
    short, colour = long * chance.uniform(0.55, 0.74), pick([canvas.ink] * 3 + ["red", "blue"])
    canvas.pen.line(
        [centre, around(centre, radius * short, (hour + minute / 60) / 12)], canvas.ink, thin + chance.randint(1, 6)
    )
    canvas.pen.line([centre, around(centre, radius * long, minute / 60)], colour, thin)
    canvas.pen.circle(centre, pick([1, thin + 3]), canvas.ink)
    style = pick(["digits"] * 4 + ["o'clock", "words"])

    def told(hours: int, minutes: int) -> str:
        hours = (hours - 1) % 12 + 1
        now, soon = ((NUMBER_WORDS[h] if style == "words" else h) for h in (hours, hours % 12 + 1))
        spoken = {0: f"{now} o'clock", 15: f"quarter past {now}", 30: f"half past {now}", 45: f"quarter to {soon}"}
        return spoken[minutes] if style != "digits" and minutes in spoken else f"{hours}:{minutes:02}"

    wrong = [told(hour + away, minute) for away in (1, -1, 6, chance.randint(2, 10))]
    wrong += [
        told(hour, minute ^ 30 if minute in (0, 30) else (minute + 30) % 60),
        told(chance.randint(1, 12), pick([0, 30])),
    ]
    hand = f"points at {hour}" if minute < 10 else f"is between {hour} and {hour % 12 + 1}"
    reason = f"The long hand points at {minute // 5 or 12}, and the short hand {hand}. The time is {hour}:{minute:02}."
    question = pick(
        ["What time is it?", "What time does the clock show?", "What time is shown on the clock?", "Read the clock."]
    )
    return Exercise(canvas.image, question, told(hour, minute), wrong, reason)


def scale(chance: Random) -> Exercise:
    is_thermometer, pick = chance.random() < 0.5, chance.choice
    canvas = Canvas(chance, chance.uniform(0.7, 1) if is_thermometer else chance.uniform(1.5, 2.5))
    marks, step = chance.randint(5, 10), pick([5, 10] if is_thermometer else [1, 1, 2, 5, 10])
    mark, (x, y) = chance.randint(1, marks), (canvas.width / 2, canvas.height / 2)
    shares = [0.1 + 0.78 * at / marks for at in range(marks + 1)]
    spots = [(x, canvas.height * (0.96 - share)) if is_thermometer else (canvas.width * share, y) for share in shares]
    canvas.pen.line([spots[0], spots[-1]], "#cccccc" if is_thermometer else canvas.ink, 22 if is_thermometer else 3)
    for at, (x, y) in enumerate(spots):
        canvas.pen.line((x + 11, y, x + 24, y) if is_thermometer else (x, y - 8, x, y + 8), canvas.ink, 2)
        canvas.text((x + 46, y) if is_thermometer else (x, y + 26), str(at * step), 17)
    if is_thermometer:
        canvas.pen.line([spots[0], spots[mark]], "red", 14)
        canvas.pen.circle((spots[0][0], spots[0][1] + 16), 20, "red")
        question, reason = "What temperature does the thermometer show?", "The red column reaches the mark"
    else:
        canvas.pen.circle(spots[mark], 9, canvas.paint(pick(["red", "blue", "green"])))
        question, reason = "Which number is marked on the number line?", "The dot lies on the mark"
    return Exercise(canvas.image, question, str(mark * step), near(mark * step, step), f"{reason} {mark * step}.")


def dice(chance: Random) -> Exercise:
    faces = [chance.randint(1, 6) for _ in range(chance.choice([1, 1, 2]))]
    canvas = Canvas(chance, len(faces) * chance.uniform(1, 1.2))
    half, pip = canvas.side * chance.uniform(0.25, 0.44), chance.uniform(0.12, 0.2)
    for at, face in enumerate(faces):
        x, y = canvas.width * (at + 0.5) / len(faces), canvas.height / 2
        canvas.pen.rounded_rectangle((x - half, y - half, x + half, y + half), half / 5, "white", canvas.ink, 4)
        for place in map(int, _PIPS[face - 1]):
            canvas.pen.circle(
                (x + (place % 3 - 1) * half * 0.55, y + (place // 3 - 1) * half * 0.55), half * pip, canvas.ink
            )
    question, reason = (
        "What is the total on the dice?",
        f"The dice show {faces[0]} and {faces[-1]} dots, which makes {sum(faces)}.",
    )
    if len(faces) == 1:
        question = chance.choice(["What number does the die show?", "How many dots are there?"])
        reason = f"The face of the die has {faces[0]} {'dot' if faces == [1] else 'dots'}."
    return Exercise(canvas.image, question, str(sum(faces)), near(sum(faces)), reason)
