#!/bin/sh
# Installs those of the named Debian packages whose program is missing, where that is possible without asking.
# llama.cpp, which Debian 12 lacks, comes from conda-forge into .venv.
set -eu

has() { command -v "$1" >/dev/null; }

is_there() {
  case $1 in
    tesseract-ocr) has tesseract ;;
    chromium) has chromium || has chromium-browser || has google-chrome ;;
    postgresql) has initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 ;;
    bubblewrap) has bwrap ;;
    nginx | pgbouncer) has "$1" || [ -x "/usr/sbin/$1" ] ;;
    tinyproxy-bin) has tinyproxy ;;
    fonts-dejavu-core) [ -n "$(find /usr/share/fonts -name DejaVuSans.ttf 2>/dev/null)" ] ;;
    llama.cpp) has llama-server || [ -x .venv/llama.cpp/bin/llama-server ] ;;
    *) has "$1" ;;
  esac
}

wanted=""
for package in "$@"; do
  if is_there "$package"; then
    continue
  elif [ "$package" != llama.cpp ]; then
    wanted="$wanted $package"
  elif has micromamba; then
    micromamba create --yes --quiet --prefix "$PWD/.venv/llama.cpp" --override-channels --channel conda-forge \
      'llama.cpp=9222=cpu*' >/dev/null
  else
    echo "Install llama.cpp's llama-server, or micromamba, to test the protocols against it."
  fi
done

if [ -z "$wanted" ]; then
  exit 0
elif [ "$(id -u)" = 0 ] && has apt-get; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $wanted >/dev/null
else
  echo "Formside goes on without these, but install them to read scans and to run every test:$wanted"
fi
