#!/usr/bin/env bash
set -euo pipefail
source=$(dirname "$(readlink -f "$0")")
venv=${source%/source}/venv

usable() { "$1" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }

python=/usr/bin/python3
if ! usable $python; then
  apt-get update
  # Ubuntu 22.04's own Python is 3.10, with 3.11 as a separate package.
  $python -c 'import sys; sys.exit(sys.version_info < (3, 11))' || python=/usr/bin/python3.11
  DEBIAN_FRONTEND=noninteractive apt-get install -y "$(basename $python)-venv"
fi

$python -m venv "$venv"
"$venv/bin/pip" install --quiet -r "$source/requirements.txt"
packages=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
cp -r "$source/logitlab" "$packages/"
chmod -R a+rX "$venv"
chmod 700 "$source"

# Matplotlib indexes fonts on first use. Doing it now keeps that out of every grading run.
MPLCONFIGDIR=$venv/matplotlib "$venv/bin/python" -c 'import matplotlib.font_manager'
