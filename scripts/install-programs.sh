#!/bin/sh
# Installs those of the named Debian packages whose program is missing, where that is possible without asking.
# What Debian 12 lacks comes from conda-forge: llama.cpp into .venv, and pgvector with a PostgreSQL of its own.
set -eu

pgvector=${TMPDIR:-/tmp}/formside-pgvector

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
    pgvector) [ -x "$pgvector/bin/initdb" ] ;;
    *) has "$1" ;;
  esac
}

wanted=""
for package in "$@"; do
  if is_there "$package"; then
    continue
  elif [ "$package" != llama.cpp ] && [ "$package" != pgvector ]; then
    wanted="$wanted $package"
  elif ! has micromamba; then
    echo "Install micromamba, to run the tests that need $package."
  elif [ "$package" = pgvector ]; then
    micromamba create --yes --quiet --prefix "$pgvector" --override-channels --channel conda-forge \
      postgresql 'pgvector>=0.8' >/dev/null
  else
    micromamba create --yes --quiet --prefix "$PWD/.venv/llama.cpp" --override-channels --channel conda-forge \
      'llama.cpp=9222=cpu*' >/dev/null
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
