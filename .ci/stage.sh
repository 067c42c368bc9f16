# What `emulate` and `sanitize` share: an environment without sightkit, and special builds to put on
# its path. Everything is kept in build/checks, so a second run compiles only what changed.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
checks=$PWD/build/checks
unset PYTHONPATH SIGHTKIT_DATA SIGHTKIT_ISA

[[ -d $checks/venv ]] || python3 -m venv "$checks/venv"
source "$checks/venv/bin/activate"
pip install --quiet --disable-pip-version-check uv
uv pip install --quiet --compile-bytecode -r pyproject.toml --extra test --group cpp
packages=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')

# configure NAME SOURCE CMAKE_OPTION...
configure() {
  cmake -G Ninja --log-level=WARNING -B "$checks/$1" -S "${@:2}" \
    "-DCMAKE_PREFIX_PATH=$packages;$packages/pybind11"
}

# stage NAME CMAKE_OPTION...: builds the package into $checks/NAME/site.
stage() {
  local site=$checks/$1/site
  configure "$1" . "${@:2}"
  cmake --build "$checks/$1"
  rm -rf "$site" && mkdir "$site"
  git -C python ls-files -coz --exclude-standard | tar -C python -c --null -T - | tar -C "$site" -x
  cmake --install "$checks/$1" --prefix "$site" >/dev/null
}
