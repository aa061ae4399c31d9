# The scripts that build for other machines source this, to install their tools into .tools.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
tools=$root/.tools/portable
export PIP_ROOT_USER_ACTION=ignore

fail() {
  echo "$*" >&2
  exit 1
}

[ "$(uname -sm)" = "Linux x86_64" ] ||
  fail "The compilers run on Linux x86_64, and this is $(uname -sm). Use a linux/amd64 container."
command -v micromamba >/dev/null || fail "The compilers come from conda-forge. Install micromamba."
mkdir -p "$tools"

# renew FOLDER COMMAND...: empties the folder and runs the command, unless that same command made it.
renew() {
  local folder=$1
  shift
  [ "$(cat "$folder/.made-by" 2>/dev/null)" != "$*" ] || return 0
  rm -rf "$folder"
  "$@" >&2
  mkdir -p "$folder"
  echo "$*" >"$folder/.made-by"
}

# With --quiet, micromamba would not say why it fails.
create() {
  local said
  said=$(micromamba create --yes --override-channels --channel conda-forge --prefix "$@" 2>&1) ||
    fail "$said"
}
