#!/bin/sh
# Usage: provide.sh uv PYTHON | chromium | postgres
# Installs a missing prerequisite with the system's package manager. If that would need a password, it prints the
# command to run instead.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }

# install WHAT APT DNF PACMAN BREW
install() {
    if has apt-get; then run="apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $2"
    elif has dnf; then run="dnf install -y -q $3"
    elif has pacman; then run="pacman -S --noconfirm --needed $4"
    elif has brew; then brew install $5; return
    else echo "$1 is missing, and no known package manager is here. Install it, then run this again." >&2; exit 2
    fi
    echo "Installing $1..." >&2
    if [ "$(id -u)" = 0 ]; then sh -c "$run" >/dev/null
    elif has sudo && sudo -n true 2>/dev/null; then sudo sh -c "$run" >/dev/null
    else echo "$1 is missing. Run this, then try again:  sudo sh -c '$run'" >&2; exit 2
    fi
}

case $1 in
uv)
    "$2" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "asusual needs Python 3.11 to 3.14: make PYTHON=...")'
    "$2" -c 'import ensurepip' 2>/dev/null || install "Python's venv module" python3-venv python3-pip python-pip python
    "$2" -m venv .uv
    .uv/bin/pip install --quiet --disable-pip-version-check uv
    ;;
chromium)
    .venv/bin/python -c '
from asusual.core.settings import load_settings
from asusual.tools.browser.chromium.discovery import find_chromium
find_chromium(load_settings())' 2>/dev/null || install Chromium chromium chromium chromium "--cask google-chrome"
    ;;
postgres)
    # The tests start a server of their own, so only the programs are needed.
    .venv/bin/python -c '
from asusual.evals.bench.load.servers import find_postgres
find_postgres()' 2>/dev/null || install PostgreSQL postgresql postgresql-server postgresql postgresql@17
    ;;
esac
