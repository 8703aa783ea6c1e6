"""The lab without its warm-up. It logs each library that a thread imports without `heavy_imports`."""

import sys
import threading

from cot_core import loading
from cot_ui.cli.main import main
from cot_ui.web import server


class Watcher:
    def find_spec(self, name, path, target=None):
        if threading.current_thread() is not threading.main_thread() and not loading._LOCK._is_owned():
            print(f"unguarded import: {name}", file=sys.stderr, flush=True)


server._warm_up = lambda: None
sys.meta_path.insert(0, Watcher())
sys.exit(main())
