#!/usr/bin/env bash
# Takes the Windows program named by $1 through its main commands, in a scratch Wine machine.
set -euo pipefail

scratch=$(mktemp -d)
drive=$scratch/wine/drive_c

isolated() {
  env -i PATH=/usr/bin:/bin HOME="$scratch" LANG=C.UTF-8 WINEPREFIX="$scratch/wine" WINEDEBUG=-all \
    WINEDLLOVERRIDES='mscoree,mshtml=' WATCHDOG_HOME='C:\watchdog home' \
    CLAUDE_CONFIG_DIR='C:\claude' WATCHDOG_CLAUDE_BIN='C:\claude-watchdog.exe' \
    WATCHDOG_DEMO_SCRIPT='C:\script.json' "$@"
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
expect 0 paused status
expect 0 '"seq":1,' events dump --json

# The scripted agent claims success too early, crashes, and then does the work.
mkdir "$drive/task"
cd "$drive/task"
isolated git init --quiet
echo '[{"reply": "Done."}, "crash", {"write": {"path": "the proof.txt", "text": "yes"}}]' >../script.json
expect 0 'check passed' run 'Write the proof' --headless --verify 'type "the proof.txt" && echo fine'
expect 0 'check failed' events dump

expect 0 Stopped stop
expect 0 rebuilt replay
expect 0 'up to event' replay --check
echo made-up | expect 0 Stored key set
expect 0 Deleted key delete
