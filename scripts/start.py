"""Set everything up and open the lab. Arguments go to `cot-lab`."""

import sys

from environment import PYTHON, call, install

install("requirements.txt")
call(PYTHON, "app.py", "--open", *sys.argv[1:])
