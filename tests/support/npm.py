import hashlib
import shutil
import subprocess

from filelock import FileLock
from platformdirs import user_cache_path

from support import missing


def install_packages(name, *packages):
    """Install exact versions from npm, once, and give their `node_modules`."""
    if not shutil.which("npm"):
        missing("npm")
    versions = hashlib.sha256(" ".join(packages).encode()).hexdigest()[:12]
    home = user_cache_path("formside-tests", ensure_exists=True) / f"{name}-{versions}"
    with FileLock(f"{home}.lock"):
        if not (home / "package-lock.json").exists():
            subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", home, *packages], check=True)
    return home / "node_modules"
