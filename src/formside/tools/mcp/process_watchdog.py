"""Runs a command, and ends it with all its children once it or Formside has ended, however that happened.

Formside runs this file as a script, as the leader of a new process group:
`python process_watchdog.py PARENT COMMAND ARGS...`.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress


def main(parent: int, command: list[str]) -> None:
    try:
        child = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"{command[0]}: {error.strerror}")
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # the group gets it too, and this must outlast them
    while child.poll() is None and os.getppid() == parent:
        with suppress(subprocess.TimeoutExpired):
            child.wait(0.5)
    if child.returncode:
        print(f"The command ended with status {child.returncode}.", file=sys.stderr, flush=True)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
