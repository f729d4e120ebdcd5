"""What someone with the disk could read."""

import subprocess


def read_folder(folder):
    """All its files' bytes. Another process reads them, since closing SQLite's files would drop this one's locks."""
    return subprocess.run(["find", folder, "-type", "f", "-exec", "cat", "{}", "+"], capture_output=True).stdout
