"""What a Space runs. The same as the `cot-lab` command."""

import sys

from cot_ui.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
