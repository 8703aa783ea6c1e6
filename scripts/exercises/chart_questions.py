"""Questions on a chart. Each rationale reads off the values that it needs, and then calculates or compares."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random
from statistics import median

from exercises.canvas import Exercise, listed
from exercises.chart_data import plain
from exercises.charts import Chart

Asked = tuple[str, str, str] | None  # a question, its rationale and its answer; None if the chart does not suit it
_HIGH, _LOW = ["highest", "largest", "maximum", "biggest", "greatest"], ["lowest", "smallest", "minimum", "least"]
_LONGEST_LIST = 6


@dataclass(frozen=True)
class Value:
    """A value of the chart, as a question names it and as a rationale does."""

    asked: str
    said: str
    amount: float


class Asker:
    """Asks one question, mostly about one of the chart's series."""

    def __init__(self, chart: Chart, chance: Random) -> None:
        self.chart, self.table, self.chance, self.pick = chart, chart.table, chance, chance.choice
        self.is_single = len(self.table.series) == 1
        self._turn_to(self.pick(list(self.table.series)))

    def look_up(self) -> Asked:
        value = self.pick([self._named, self._named, self._named, self._ranked, self._ranked, self._placed])()
        frames = ["What is {}?", "What's {}?", "What was {}?", "Find {}.", "How much is {}?", "Give {} in the chart."]
        return self.pick(frames).format(value.asked), _read(value), plain(value.amount)

    def look_up_in_words(self) -> Asked:
        at, name = self.chance.randrange(len(self.values)), self.name
        label, cell = self.table.labels[at], self._named(at)
        how = self.pick(["How many", *["What percentage of", "What percent of"] * self.table.is_percent])
        single = [
            f"{how} people chose {label}?",
            f"What was the {name} in {label}?",
            f"{how} cases are {label.lower()}?",
        ]
        several = [f"{how} people in {label} say {name.lower()}?", f"{how} cases in {label} were {name}?"]
        return self.pick(single if self.is_single else several), _read(cell), plain(cell.amount)

    def calculate(self) -> Asked:
        one, other, both = self._pair()
        (low, high), x, y = sorted([one.amount, other.amount]), plain(one.amount), plain(other.amount)
        more, less = sorted([one, other], key=lambda value: -value.amount)
        gap = f"{plain(high)} - {plain(low)}", high - low
        forms = [
            *[(f"{self._what()} the difference {self.pick(['between', 'between', 'of', 'in'])} {both}?", *gap)] * 6,
            (f"{self._what()} the gap between {both}?", *gap),
            (f"{self.pick(['How much', 'By how much'])} is {more.asked} higher than {less.asked}?", *gap),
            (f"{self.pick(['Subtract', 'Deduct'])} {less.asked} from {more.asked}.", *gap),
            *[(f"{self._what()} the {self._sum()} of {both}?", f"{x} + {y}", high + low)] * 4,
            (self.pick([f"Add {both}.", f"How much are {both} together?"]), f"{x} + {y}", high + low),
            *[(f"{self._what()} the {self._mean()} of {both}?", f"({x} + {y}) / 2", (high + low) / 2)] * 3,
            *[(f"{self._what()} the ratio {self._ratio(both)}?", f"{x} / {y}", one.amount / other.amount)] * 4,
            (f"How many times is {more.asked} bigger than {less.asked}?", f"{plain(high)} / {plain(low)}", high / low),
            (self.pick([f"What is the product of {both}?", f"Multiply {both}."]), f"{x} * {y}", high * low),
        ]
        question, calculation, result = self.pick(forms)
        read = _read(*sorted([one, other], key=lambda value: question.find(value.asked)))
        if both in question or "ratio" in question:
            read = _read(one, other)
        return question, f"{read} {calculation} = {plain(result)}.", plain(result)

    def change(self) -> Asked:
        first, last = sorted(self.chance.sample(range(len(self.values)), 2))
        if self.table.category not in ("year", "month", "quarter"):
            return None
        one, other, labels = self._named(first), self._named(last), self.table.labels
        low, high = sorted([one.amount, other.amount])
        verb = self.pick(["change", *(["increase", "grow"] if other.amount > one.amount else ["decrease", "fall"])])
        span = self.pick(["from {} to {}", "between {} and {}"]).format(labels[first], labels[last])
        question = self.pick([f"How much did {self.name} {verb} {span}?", f"What is the change in {self.name} {span}?"])
        return question, f"{_read(one, other)} {plain(high)} - {plain(low)} = {plain(high - low)}.", plain(high - low)

    def aggregate(self) -> Asked:
        asked, said, values = self._several()
        if len(values) > _LONGEST_LIST:
            return None
        seen, added = f"{said} are {listed(map(plain, values))}.", " + ".join(map(plain, values))
        word = self.pick([self._sum(), self._sum(), self._mean(), self._mean(), "median"])
        if word == "median":
            ranked, result = sorted(values), median(values)
            middle = ranked[(len(values) - 1) // 2 : len(values) // 2 + 1]
            centre = f"({plain(middle[0])} + {plain(middle[-1])}) / 2 =" if middle[1:] else "The middle one is"
            step = f"In order: {', '.join(map(plain, ranked))}. {centre}"
        elif word in ("average", "mean"):
            step, result = f"({added}) / {len(values)} =", sum(values) / len(values)
        else:
            step, result = f"{added} =", sum(values)
        return f"{self._what()} the {word} of {asked}?", f"{seen} {step} {plain(result)}.", plain(result)

    def compare(self) -> Asked:
        (one, other, _), word = self._pair(), self.pick(["more", "greater", "higher", "larger", "less", "smaller"])
        asked, amount, seen = one.asked, one.amount, _read(one, other)
        if len(self.values) > 2 and self.chance.random() < 0.4:
            one, two, other = map(self._named, self.chance.sample(range(len(self.values)), 3))
            asked, amount = f"the sum of {one.asked} and {two.asked}", one.amount + two.amount
            seen = f"{_read(one, two, other)} {plain(one.amount)} + {plain(two.amount)} = {plain(amount)}."
        if amount == other.amount:
            return None
        step = f"{plain(amount)} is {'more' if amount > other.amount else 'less'} than {plain(other.amount)}."
        holds = (amount > other.amount) != (word in ("less", "smaller"))
        return f"Is {asked} {word} than {other.asked}?", f"{seen} {step}", _yes_or_no(holds)

    def confirm(self) -> Asked:
        values, cell, guess = self.values, self._named(), self.pick(self.values)
        seen = f"The values{self.of} are {listed(map(plain, values))}."
        rises, repeats = values == sorted(values), len(set(values)) < len(values)
        guess = self.pick([guess, cell.amount])
        is_short = len(values) <= _LONGEST_LIST
        forms = [(f"{self.pick(['Is', 'Was'])} {cell.asked} {plain(guess)}?", _read(cell), guess == cell.amount)] * 2
        forms += is_short * [
            (f"Do {self.marks} keep increasing?", f"{seen} They {'' if rises else 'do not '}always rise.", rises),
            (f"Are any two of {self.marks} equal?", f"{seen} {'Two are equal' if repeats else 'All differ'}.", repeats),
        ]
        question, rationale, holds = self.pick(forms)
        return question, rationale, _yes_or_no(holds)

    def find_label(self) -> Asked:
        is_high, category = self.chance.random() < 0.6, self.pick([self.table.category] * 3 + ["one", "category"])
        word, value = self.pick(_HIGH if is_high else _LOW), (max if is_high else min)(self.values)
        label, what = self.table.labels[self.values.index(value)], self.pick([self.name, f"value{self.of}"])
        questions = [f"Which {category} has the {word} {what}?", f"In which {category} was the {what} {word}?"]
        questions += [f"What does the {word} {self.chart.mark}{self.of} represent?"] * (self.chart.mark != "line")
        if category == "year":
            questions += [f"When did {self.name} reach its {'peak' if is_high else 'low point'}?"]
        elif self.is_single:
            questions += [f"What's the {'most' if is_high else 'least'} {self.pick(['popular', 'common'])} {category}?"]
        seen = f"{label} has the {'highest' if is_high else 'lowest'} value{self.of}, {plain(value)}."
        if self.chance.random() < 0.15:
            label = self.table.labels[self.values.index(value := self.pick(self.values))]
            questions = [f"Which {category} has a value of {plain(value)}{self.of}?"]
            seen = f"The value {plain(value)} belongs to {label}."
        return (self.pick(questions), seen, label) if self.values.count(value) == 1 else None

    def find_series(self) -> Asked:
        at, is_high = self.chance.randrange(len(self.values)), self.chance.random() < 0.6
        label, values = self.table.labels[at], {name: row[at] for name, row in self.table.series.items()}
        best, word = (max if is_high else min)(values, key=values.__getitem__), "highest" if is_high else "lowest"
        seen = f"For {label}, {listed(f'{name} is {plain(value)}' for name, value in values.items())}."
        question = f"Which {self.table.series_kind} is {self.pick(_HIGH if is_high else _LOW)} in {label}?"
        return None if self.is_single else (question, f"{seen} The {word} is {best}.", best)

    def find_gap(self) -> Asked:
        if len(self.table.series) != 2:
            return None
        pairs, is_high = list(zip(*self.table.series.values(), strict=True)), self.chance.random() < 0.65
        at = (max if is_high else min)(range(len(pairs)), key=lambda at: abs(pairs[at][0] - pairs[at][1]))
        label, names, word = self.table.labels[at], listed(self.table.series), self.pick(_HIGH if is_high else _LOW)
        question = f"Which {self.table.category} has the {word} {self.pick(['gap', 'difference'])} between {names}?"
        how = "farthest apart" if is_high else "closest"
        return question, f"The two are {how} in {label}, with {listed(map(plain, pairs[at]))}.", label

    def count(self) -> Asked:
        category, labels, limit = _plural(self.table.category), self.table.labels, round(self.pick(self.values) * 0.93)
        word = self.pick(["above", "over", "more than", "greater than", "below", "less than", "under"])
        is_above = word not in ("below", "less than", "under")
        kept = [plain(value) for value in self.values if (value > limit if is_above else value < limit)]
        how_many = self.pick([f"How many {category} have a value", f"In how many {category} is the value"])
        forms = [(f"{how_many}{self.of} {word} {limit}?", f"The values {word} {limit} are", kept)] * 3
        shown = self.pick(["are shown in the chart", "are there", "does the graph compare", "are included"])
        forms.append((f"How many {category} {shown}?", "The chart shows", labels))
        if not self.is_single:
            kinds = self.pick(["colors", "lines" if self.chart.mark == "line" else _plural(self.table.series_kind)])
            forms.append((f"How many {kinds} {shown}?", "The legend shows", list(self.table.series)))
        elif self.chart.mark != "line":
            forms.append((f"How many {self.chart.mark}s {shown}?", "The chart shows", labels))
        question, start, items = self.pick(forms)
        return (question, f"{start} {listed(items)}. That makes {len(items)}.", str(len(items))) if items else None

    def read_colour(self) -> Asked:
        (name, colour), mark = self.pick(list(self.chart.colours.items())), self.chart.mark
        kind = self.table.series_kind if name in self.table.series else self.table.category
        if len(self.chart.colours) < 2:
            return None
        if self.chance.random() < 0.4:
            questions = [f"What color is {name}?", f"Which colour represents {name} in the graph?"]
            return self.pick(questions), f"{name} is drawn in {colour}.", colour
        questions = [f"What does the {colour} {mark} {self.pick(['represent', 'indicate', 'stand for'])}?"]
        questions.append(f"Which {kind} is {self.pick(['shown in', 'represented by'])} {colour}?")
        return self.pick(questions), f"The {colour} {mark} is labelled {name}.", name

    def _turn_to(self, name: str) -> None:
        self.name, self.values = name, self.table.series[name]
        by_colour = not self.is_single and self.chance.random() < 0.45
        self.adjective = "" if self.is_single else f"{self.chart.colours[name] if by_colour else name} "
        self.of = "" if self.is_single else f" of the {self.adjective}{self.chart.mark}" if by_colour else f" of {name}"
        self.marks = f"the {self.adjective}{'values' if self.chart.mark == 'line' else self.chart.mark + 's'}"

    def _named(self, at: int | None = None) -> Value:
        at = self.chance.randrange(len(self.values)) if at is None else at
        label, measure = self.table.labels[at], self.pick(["value", "value", self.table.measure])
        if self.is_single:
            asked = f"the {measure} {self.pick(['of', 'for', 'in'])} {label}"
            return Value(asked, f"the value for {label}", self.values[at])
        asked = self.pick([f"the {measure}{self.of} in {label}", f"the {self.adjective}value for {label}"])
        return Value(asked, f"the {self.adjective}value for {label}", self.values[at])

    def _ranked(self, is_high: bool | None = None) -> Value:
        is_high = self.chance.random() < 0.5 if is_high is None else is_high
        second = "second " if len(self.values) > 3 and self.chance.random() < 0.1 else ""
        word, mark = second + self.pick(_HIGH if is_high else _LOW), self.chart.mark.replace("line", "point")
        forms = [f"the {word} value{self.of}", f"the {word} {self.adjective}{mark}"]
        forms.append(f"the value of the {word} {self.adjective}{mark}")
        said = f"the {second}{'highest' if is_high else 'lowest'} {self.adjective}value"
        return Value(self.pick(forms), said, sorted(self.values, reverse=is_high)[bool(second)])

    def _placed(self) -> Value:
        if self.chart.mark == "segment":
            return self._named()
        at = self.pick([0, -1])
        word = self.pick([("first", "last"), ("top", "bottom") if self.chart.is_lying else ("leftmost", "rightmost")])
        return Value(f"the {word[at]} value{self.of}", f"the {word[at]} {self.adjective}value", self.values[at])

    def _pair(self) -> tuple[Value, Value, str]:
        """Two values, and both in the few words that a person would use."""
        sort, (first, second) = self.chance.random(), self.chance.sample(range(len(self.values)), 2)
        labels, name, adjective = self.table.labels, self.name, self.adjective
        others = [each for each in self.table.series if each != name]
        if sort < 0.35:
            one = self._ranked(is_high := self.chance.random() < 0.8)
            if others and sort < 0.12:
                self._turn_to(self.pick(others))
            other = self._ranked(not is_high)
            short = f"the {one.asked.split()[1]} and {other.asked.removeprefix('the ')}"
            is_alike = name == self.name and not {"second", "value"} & {one.asked.split()[1], other.asked.split()[1]}
            return one, other, self.pick([f"{one.asked} and {other.asked}", *[short] * 2 * is_alike])
        one = self._named(first)
        if others and sort < 0.7:
            self._turn_to(self.pick(others))
            return one, self._named(first), f"{adjective}and {self.adjective}in {labels[first]}"
        both = self.pick(["{0} and {1}{2}", "{0} and {1}{2}", "the values{2} in {0} and {1}"])
        return one, self._named(second), both.format(labels[first], labels[second], self.of)

    def _several(self) -> tuple[str, str, list[float]]:
        """Some values, as a question names them and as a rationale does."""
        count, is_high, labels = self.pick([2, 2, 3]), self.chance.random() < 0.5, self.table.labels
        number, word = {2: "two", 3: "three"}[count], self.pick(_HIGH if is_high else _LOW)
        forms = [(self.pick([f"all {self.marks}", self.marks]), f"The {self.adjective}values", self.values)] * 2
        if len(labels) > count:
            ranked = sorted(self.values, reverse=is_high)[:count]
            order = self.pick([f"{number} {word}", f"{word} {number}"])
            said = f"The {number} {'highest' if is_high else 'lowest'} {self.adjective}values"
            forms += [(f"the {order} {self.marks.removeprefix('the ')}", said, ranked)] * 2
            last = f"The values for {listed(labels[-count:])}"
            if not self.chart.is_lying and self.chart.mark != "segment":
                forms.append((f"the last {number} {_plural(self.table.category)}{self.of}", last, self.values[-count:]))
            some = self.chance.sample(range(len(labels)), 3)
            named = listed(labels[at] for at in some)
            forms.append((named + self.of, f"The values for {named}", [self.values[at] for at in some]))
        if not self.is_single:
            at = self.chance.randrange(len(labels))
            column = [row[at] for row in self.table.series.values()]
            forms += [(self.pick([labels[at], f"the values in {labels[at]}"]), f"The values for {labels[at]}", column)]
        return self.pick(forms)

    def _what(self) -> str:
        return self.pick(["What is", "What is", "What's", "Find", "Calculate"])

    def _sum(self) -> str:
        return self.pick(["sum", "sum", "total", "total value", "sum value"])

    def _mean(self) -> str:
        return self.pick(["average", "average", "mean"])

    def _ratio(self, both: str) -> str:
        return self.pick([f"of {both}", f"between {both}", f"of {both.replace(' and ', ' to ', 1)}"])


_KINDS: dict[Callable[[Asker], Asked], int] = {
    Asker.look_up: 11,
    Asker.look_up_in_words: 6,
    Asker.calculate: 28,
    Asker.change: 5,
    Asker.aggregate: 15,
    Asker.compare: 8,
    Asker.confirm: 4,
    Asker.find_label: 11,
    Asker.find_series: 3,
    Asker.find_gap: 4,
    Asker.count: 8,
    Asker.read_colour: 6,
}


def ask_about(chart: Chart, count: int, chance: Random) -> list[Exercise]:
    found: dict[str, Exercise] = {}
    while len(found) < count:
        if asked := chance.choices(list(_KINDS), list(_KINDS.values()))[0](Asker(chart, chance)):
            question, rationale, answer = asked
            typed = question.replace(" the ", " ") if chance.random() < 0.15 else question  # as people often do
            found[question] = Exercise(chart.image, typed, answer, [], rationale)
    return list(found.values())


def with_options(exercise: Exercise, chart: Chart) -> Exercise:
    """The wrong options are other things of the answer's kind."""
    values = [plain(value) for row in chart.table.series.values() for value in row]
    kinds = chart.table.labels, list(chart.table.series), list(chart.colours.values()), ["yes", "no"]
    alike = next((kind for kind in kinds if exercise.right in kind), values)
    return replace(exercise, wrong=[each for each in dict.fromkeys(alike) if each != exercise.right])


def _read(*values: Value) -> str:
    sentence = listed(f"{value.said} is {plain(value.amount)}" for value in values)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _plural(noun: str) -> str:
    return f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"


def _yes_or_no(holds: bool) -> str:
    return "yes" if holds else "no"
