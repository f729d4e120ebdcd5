"""Joins a script with the modules that only it needs. As one file, they compress better and load in one round trip.

They then share one scope, so no two of them may declare the same name. A module that two files import stays a file of
its own, so that both get the same instance.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

_IMPORT = re.compile(r'^import \{ (?P<names>.+) \} from "(?P<address>.+)";$', re.MULTILINE)
_SCRIPT_NAME = re.compile(r'/([\w-]+\.js)"')  # in any import, also a late one


def join_modules(entry: Path, all_scripts: Iterable[Path]) -> str:
    """Give a script's source, after that of each module in its folder which no other of `all_scripts` imports."""
    importers = Counter(name for path in all_scripts for name in _SCRIPT_NAME.findall(path.read_text("utf-8")))
    own_addresses = {f"./{name}" for name, count in importers.items() if count == 1}
    shared: defaultdict[str, set[str]] = defaultdict(set)
    bodies: list[str] = []

    def add(path: Path) -> None:
        source = path.read_text("utf-8")
        for names, address in _IMPORT.findall(source):
            if address in own_addresses:
                add(entry.parent / address)
            else:
                shared[address].update(names.split(", "))
        bodies.append(_IMPORT.sub("", source))

    add(entry)
    imports = [f'import {{ {", ".join(sorted(names))} }} from "{address}";' for address, names in shared.items()]
    return "\n".join([*imports, *bodies])
