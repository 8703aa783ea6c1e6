"""Set everything up and open the lab. `--extras` adds torchvision and timm; other arguments go to `cot-lab`."""

import sys

from environment import PYTHON, call, install

arguments = [argument for argument in sys.argv[1:] if argument != "--extras"]
install("requirements.txt", *["requirements-official.txt"] * ("--extras" in sys.argv))
call(PYTHON, "app.py", "--open", *arguments)
