# Sourced by the scripts beside it: moves to the project's root, and makes and enters a virtual
# environment with the Python tools.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 1
export VIRTUAL_ENV="$PWD/target/tools"
if [ ! -x "$VIRTUAL_ENV/bin/uv" ]; then
    python3 -m venv --clear "$VIRTUAL_ENV"
    "$VIRTUAL_ENV/bin/python" -m pip install --quiet uv
fi
PATH="$VIRTUAL_ENV/bin:$PATH"
uv pip install --quiet --requirement pyproject.toml --group test maturin
