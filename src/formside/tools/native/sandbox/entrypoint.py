"""The first thing to run under bubblewrap. It sets the limits, runs the code on its input, and hands over the files.

The code shares its process, so what it hands over is trusted no more than the code is.
"""

import ast
import base64
import json
import linecache
import os
import resource
import sys
import traceback
from pathlib import Path


def run(code: str) -> int:
    """Run the code, and return an exit status. As a notebook does, it prints the value of a last expression."""
    linecache.cache["main.py"] = (len(code), None, code.splitlines(keepends=True), "main.py")
    names: dict[str, object] = {"__name__": "__main__"}
    try:
        module = ast.parse(code, "main.py")
        last = [module.body.pop()] if module.body and isinstance(module.body[-1], ast.Expr) else []
        exec(compile(module, "main.py", "exec"), names)
        exec(compile(ast.Interactive(last), "main.py", "single"), names)
    except SystemExit as error:
        if error.code:
            print("SystemExit:", error.code)
        return int(bool(error.code))
    except BaseException as error:
        traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
        return 1
    finally:
        names.clear()  # which closes the files that the code left open
    return 0


def main(files_fd: int, seconds: int, memory: int, written: int, max_files: int) -> int:
    limits = {"CPU": seconds, "AS": memory, "FSIZE": 2 * written, "NOFILE": 64, "CORE": 0}
    for name, limit in limits.items():
        resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (limit, limit))
    sys.path.append("/packages")
    status = run(sys.stdin.read())
    folder = Path("/work")
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())[: max_files + 1]
    with os.fdopen(files_fd, "w") as out:
        json.dump({str(path.relative_to(folder)): base64.b64encode(path.read_bytes()).decode() for path in paths}, out)
    return status


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
