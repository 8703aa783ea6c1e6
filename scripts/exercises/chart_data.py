"""Made-up figures for charts, of the kinds that surveys and statistics offices publish."""

from dataclasses import dataclass
from random import Random

# What a category is called, and its names. Those of the first four have an order.
_CATEGORIES = """year|
month|January,February,March,April,May,June,July,August,September,October,November,December
age group|Under 18,18 to 24,25 to 34,35 to 44,45 to 54,55 to 64,65 and older
quarter|Q1 2018,Q2 2018,Q3 2018,Q4 2018,Q1 2019,Q2 2019,Q3 2019,Q4 2019,Q1 2020
country|Brazil,Kenya,Norway,Japan,Mexico,Poland,Egypt,Vietnam,Spain,Peru,Ghana,Ireland,South Africa,United Kingdom,Nepal
country|U.S.,Germany,France,India,China,Italy,Canada,Russia,Australia,Sweden,Indonesia,Nigeria,Argentina,New Zealand
region|North America,Latin America,Europe,Middle East,Africa,Asia Pacific,Rest of world
company|Nokia,Apple,Samsung,Sony,Amazon,Lenovo,Siemens,Toyota,Nestle,Other
sector|Retail,Health care,Farming,Construction,Energy,Education,Transport,Finance,Public services,Tourism
group|Total,Men,Women,Urban,Suburban,Rural,College graduates,High school or less,Parents,Retired
answer|Very likely,Somewhat likely,Not too likely,Not at all likely,Don't know,No answer
reason|Price,Good quality,Lack of time,Habit,Advice from friends,Easy to use,Safety,None of these
product|Coffee,Wheat,Rice,Cheese,Fruit juice,Fish,Sugar,Poultry,Soft drinks,Tea"""
_SERIES = """gender|Male,Female
opinion|Agree,Disagree,Neither
opinion|Favor,Oppose
response|Too much,About right,Too little
response|Good,Fair,Poor,Very poor
view|Favorable,Unfavorable
party|Republicans,Democrats,Independents
year|2017,2018,2019,2020
segment|Online,In store,Wholesale
category|Imports,Exports
country|Chile,Finland,Morocco,Thailand
type|Domestic,International"""
_SHARES = ["share of respondents", "percentage of adults", "market share", "unemployment rate", "share of households"]
_AMOUNTS = ["revenue", "number of employees", "production", "average price", "number of visitors", "spending", "sales"]


@dataclass(frozen=True)
class Table:
    """`series` has a value for each of the `labels`. A table with one series calls it by the `measure`."""

    category: str
    labels: list[str]
    measure: str
    series_kind: str
    series: dict[str, list[float]]
    is_percent: bool


def made_up(chance: Random, labels: int, series: int, *, ordered: bool = False, parts: bool = False) -> Table:
    """With `parts`, the values are percentages of one whole: a label's, or the chart's if it has one series."""
    at = chance.choice([0, 0, 0, 1, 2, 3] if ordered else [*([] if parts else [0, 0]), *range(2, 13)])
    category, listing = _CATEGORIES.splitlines()[at].split("|")
    names = listing.split(",") if at else [str(year) for year in range(1990, 2025, chance.choice([1, 1, 1, 2]))]
    labels = min(labels, len(names))
    start = chance.randint(0, len(names) - labels)
    names = names[start : start + labels] if at < 4 else chance.sample(names, labels)
    is_percent = parts or chance.random() < 0.5
    measure = chance.choice(_SHARES if is_percent else _AMOUNTS)
    kind, listing = chance.choice([row.split("|") for row in _SERIES.splitlines() if not row.startswith(category)])
    keys = listing.split(",")[:series] if series > 1 else [measure]
    top = chance.choice([30, 60, 90] if is_percent else [5, 20, 80, 300, 900, 6000])
    digits = chance.choice([1, 2] if top <= 5 else [0, 0, 1] if is_percent or top > 300 else [0, 0, 1, 2])
    rows = [[chance.uniform(0.08, 1) * top for _ in names] for _ in keys]
    if parts:
        totals = [sum(column) for column in zip(*rows, strict=True)] if rows[1:] else [sum(rows[0])] * labels
        rows = [[97 * value / total for value, total in zip(row, totals, strict=True)] for row in rows]
    elif chance.random() < 0.45:
        rows[0].sort(reverse=at >= 4 or chance.random() < 0.3)
    values = {key: [round(value, digits) for value in row] for key, row in zip(keys, rows, strict=True)}
    return Table(category, names, measure, kind, values, is_percent)


def plain(value: float) -> str:
    return f"{value:.3f}".rstrip("0").rstrip(".")
