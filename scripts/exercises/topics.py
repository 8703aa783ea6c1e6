"""Labels for charts, tables and signs."""

from random import Random

# What a row is, what is counted, and the rows' names. The first four have an order.
_TOPICS = """day|sales|Mon Tue Wed Thu Fri Sat Sun
day|visitors|Monday Tuesday Wednesday Thursday Friday Saturday
month|rainfall|Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec
year|profit|2016 2017 2018 2019 2020 2021 2022 2023 2024 2025
fruit|votes|apples bananas grapes pears plums oranges cherries melons lemons kiwis
pet|owners|cats dogs fish birds rabbits hamsters horses turtles
student|score|Ana Ben Cleo Dan Eva Finn Gia Hugo Ivy Jon Kim Leo Mia Noah Omar Pia Raj Sam Tom Zoe
city|temperature|Paris Rome Oslo Cairo Lima Tokyo Delhi Berlin Madrid Sydney London
item|price|pen book ruler bag cup lamp chair hat bread milk tea soap eggs rice
team|points|Lions Hawks Bears Wolves Sharks Tigers Eagles Foxes
sport|players|tennis soccer golf rugby hockey swimming chess running
group|value|A B C D E F
region|exports|North South East West Central
way of travel|pupils|bus car bike walk train tram
subject|hours|maths art music history science English biology"""
_WORDS = """stop exit open closed sale danger slow welcome hello library school parking hotel cafe push pull quiet yield
entrance bakery museum office station police hospital market garden river bridge forest north south wait start finish
caution private toilets tickets taxi airport pharmacy theatre beach harbour castle zoo gym pool lift stairs water fire
cat dog sun moon tree house apple book fish bird green happy winter summer pizza coffee music"""


def topic(chance: Random, count: int) -> tuple[str, str, list[str]]:
    at = chance.randrange(_TOPICS.count("\n") + 1)
    row, measure, listing = _TOPICS.splitlines()[at].split("|")
    names, count = listing.split(), min(count, len(listing.split()))
    start = chance.randint(0, len(names) - count)
    names = names[start : start + count] if at < 4 or row == "group" else chance.sample(names, count)
    return row, measure, [name.capitalize() for name in names] if chance.random() < 0.5 else names


def words(chance: Random, count: int) -> list[str]:
    return chance.sample(_WORDS.split(), count)
