#!/bin/sh
# Installs the programs that the tests drive, where that is possible without asking. Otherwise says what is missing.
set -eu

has() { command -v "$1" >/dev/null; }

wanted=""
has chromium || has chromium-browser || has google-chrome || wanted="$wanted chromium"
has initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || wanted="$wanted postgresql"

if [ -z "$wanted" ]; then
  exit 0
elif [ "$(id -u)" = 0 ] && has apt-get; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $wanted >/dev/null
else
  echo "Install these, or the tests that need them are skipped:$wanted"
fi
