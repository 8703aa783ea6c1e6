"""Which of four states lies farthest in a direction. The lab's small models cannot read a map's labels."""

from random import Random

# Roughly each state's centre, in degrees north and west.
_TABLE = """Alabama 32.8 86.8; Arizona 34.3 111.7; Arkansas 34.9 92.4; California 37.2 119.5; Colorado 39.0 105.5;
Connecticut 41.6 72.7; Delaware 39.0 75.5; Florida 28.6 82.4; Georgia 32.6 83.4; Idaho 44.4 114.6; Illinois 40.0 89.2;
Indiana 39.9 86.3; Iowa 42.1 93.5; Kansas 38.5 98.4; Kentucky 37.5 85.3; Louisiana 31.1 92.0; Maine 45.4 69.2;
Maryland 39.1 76.8; Massachusetts 42.3 71.8; Michigan 44.3 85.4; Minnesota 46.3 94.3; Mississippi 32.7 89.7;
Missouri 38.4 92.5; Montana 47.1 109.6; Nebraska 41.5 99.8; Nevada 39.3 116.6; New Hampshire 43.7 71.6;
New Jersey 40.2 74.7; New Mexico 34.4 106.1; New York 43.0 75.5; North Carolina 35.6 79.4; North Dakota 47.5 100.5;
Ohio 40.3 82.8; Oklahoma 35.6 97.5; Oregon 43.9 120.6; Pennsylvania 40.9 77.8; Rhode Island 41.7 71.6;
South Carolina 33.9 80.9; South Dakota 44.4 100.2; Tennessee 35.9 86.4; Texas 31.5 99.3; Utah 39.3 111.7;
Vermont 44.1 72.7; Virginia 37.5 78.9; Washington 47.4 120.4; West Virginia 38.6 80.6; Wisconsin 44.6 90.0;
Wyoming 43.0 107.6"""
_ROWS = [row.strip().rsplit(" ", 2) for row in _TABLE.split(";")]
_CENTRES = {name: (float(north), float(west)) for name, north, west in _ROWS}
_DIRECTIONS = {"north": (0, 1), "south": (0, -1), "west": (1, 1), "east": (1, -1)}
_LEAST_LEAD = 2.5  # degrees
ASKING = "Which of these states is farthest"


def farthest(chance: Random) -> tuple[str, list[str], str]:
    """A question, its options with the right one first, and a rationale."""
    direction = chance.choice(list(_DIRECTIONS))
    axis, sign = _DIRECTIONS[direction]
    reach = {name: sign * centre[axis] for name, centre in _CENTRES.items()}
    while True:
        names = sorted(chance.sample(list(reach), 4), key=reach.__getitem__, reverse=True)
        if reach[names[0]] - reach[names[1]] >= _LEAST_LEAD:
            return f"{ASKING} {direction}?", names, f"{names[0]} is farthest {direction}."
