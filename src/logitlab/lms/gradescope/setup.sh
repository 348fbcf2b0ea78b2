#!/usr/bin/env bash
set -euo pipefail
source=$(dirname "$(readlink -f "$0")")
root=${source%/source}
venv=$root/venv

# uv uses the image's Python if it is the instructor's version, and otherwise downloads that.
python3 -m pip install --quiet --upgrade --target "$root/tools" uv
export UV_PYTHON_INSTALL_DIR=$root/python UV_NO_CACHE=1 UV_NATIVE_TLS=1
# Student code couldn't read a Python in root's home.
PATH=/usr/local/bin:/usr/bin:/bin "$root/tools/bin/uv" venv --quiet --clear \
  --python "$(cat "$source/python-version.txt")" "$venv"
"$root/tools/bin/uv" pip install --quiet --compile-bytecode --python "$venv" -r "$source/requirements.txt"
packages=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
cp -r "$source/logitlab" "$packages/"
mkdir -p "$root/python"
chmod -R a+rX "$venv" "$root/python"
chmod 700 "$source"

# Matplotlib indexes fonts on first use. Doing it now keeps that out of every grading run.
MPLCONFIGDIR=$venv/matplotlib "$venv/bin/python" -c 'import matplotlib.font_manager'
