#!/bin/sh
# Runs every prompt and schema against a real llama-server. It installs the server and a small model once, in
# LLAMA_HOME; set LLAMA_MODEL to a GGUF file to try a model of your own. Arguments go to pytest.
set -eu

home=${LLAMA_HOME:-$PWD/.llama}
mkdir -p "$home"
PATH=$PATH:$home/server/bin

if ! command -v llama-server >/dev/null; then
    conda=$(command -v micromamba || command -v mamba || command -v conda || true)
    if [ -z "$conda" ]; then
        echo "llama-server is missing. Install llama.cpp (brew install llama.cpp) or micromamba, then run this again." >&2
        exit 2
    fi
    "$conda" create --quiet --yes --prefix "$home/server" --override-channels --channel conda-forge 'llama.cpp=*=cpu*'
fi

export LLAMA_MODEL="${LLAMA_MODEL:-$home/small.gguf}"
[ -f "$home/small.gguf" ] || [ "$LLAMA_MODEL" != "$home/small.gguf" ] ||
    HF_HUB_DISABLE_TELEMETRY=1 uv run --quiet --no-project --script "$(dirname "$0")/small_gguf.py" "$LLAMA_MODEL"

exec pytest -m llama tests/tools/chat/test_llama.py "$@"
