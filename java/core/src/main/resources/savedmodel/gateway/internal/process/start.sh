{
  # A shell reads this from its input. The braces make it read all of it before it runs any.
  # It stores the core jar, which has the checksum $sum and $size bytes, and then runs that.
  set -e
  command -v java >/dev/null || { echo "There is no java on the PATH." >&2; exit 127; }
  folder=${GATEWAY_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/savedmodel-gateway}
  is_own() { mkdir -p -m 700 "$1" 2>/dev/null && [ -O "$1" ] && [ -w "$1" ] && [ ! -L "$1" ]; }
  mask=$(umask)
  umask 022
  folder=$folder/core-$(id -u)
  is_own "$folder" || folder=${TMPDIR:-/tmp}/savedmodel-gateway-core-$(id -u)
  is_own "$folder" || { echo "$folder cannot be written. Set GATEWAY_CACHE_DIR." >&2; exit 1; }
  umask "$mask"
  jar=$folder/$sum.jar
  is_whole() { [ -f "$1" ] && [ "$(sha256sum <"$1")" = "$sum  -" ]; }
  if ! is_whole "$jar"; then
    part=$(mktemp "$folder/part.XXXXXX")
    echo "savedmodel-gateway wants its jar"
    head -c "$size" >"$part" || :
    is_whole "$part" || { rm "$part"; echo "The core jar did not arrive whole." >&2; exit 1; }
    mv "$part" "$jar"
  fi
  exec java $options -cp "$jar" "$main" stdio
}
