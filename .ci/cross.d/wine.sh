#!/usr/bin/env bash
# Takes the Windows program named by $1 through its main commands, in a scratch Wine machine.
set -euo pipefail

scratch=$(mktemp -d)
drive=$scratch/wine/drive_c

isolated() {
  env -i PATH=/usr/bin:/bin HOME="$scratch" LANG=C.UTF-8 WINEPREFIX="$scratch/wine" WINEDEBUG=-all \
    WINEDLLOVERRIDES='mscoree,mshtml=' WATCHDOG_HOME='C:\watchdog home' \
    CLAUDE_CONFIG_DIR='C:\claude' "$@"
}

watchdog() {
  isolated timeout 300 wine 'C:\claude-watchdog.exe' "$@"
}

# expect CODE PATTERN ARGUMENTS...
expect() {
  local code=0
  watchdog "${@:3}" >"$scratch/said" 2>&1 || code=$?
  if [[ $code != "$1" ]] || ! grep --quiet --extended-regexp -- "$2" "$scratch/said"; then
    echo "FAILED: ${*:3}: expected exit $1 and /$2/, got exit $code and:"
    cat "$scratch/said" "$drive/watchdog home/supervisor.out"
    return 1
  fi
  echo "ok: ${*:3}"
}

trap 'isolated wineserver --kill || true; rm -rf "$scratch"' EXIT
isolated wineboot --init
cp "$1" "$drive/claude-watchdog.exe"
x86_64-w64-mingw32-gcc -shared -o "$drive/bcryptprimitives.dll" "$(dirname "$0")/bcryptprimitives.c"

mkdir "$drive/my shop" "$drive/watchdog home"
cd "$drive/my shop"
echo '{"projectName": "shop", "repoPath": "C:/my shop"}' >../shop.json
echo '{"api": {"enabled": false}}' >"../watchdog home/watchdog-config.json"

expect 0 shop register shop --config 'C:\shop.json'
expect 0 '"running": ?false' status --json
expect 0 running start --background
expect 0 '"running": ?true' status --json
expect 1 'already running' start
expect 0 shop pause shop
expect 0 Paused status
expect 0 '"seq":1,' events dump --json
expect 0 Stopped stop
expect 0 events replay
expect 0 events replay --check
echo made-up | expect 0 Stored key set
expect 0 Deleted key delete
