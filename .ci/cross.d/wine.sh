#!/usr/bin/env bash
# Takes the Windows program named by $1 through its main commands, in a scratch Wine machine.
set -euo pipefail

scratch=$(mktemp -d)
drive=$scratch/wine/drive_c
npm_shim=$(realpath "$(dirname "$0")/../../fixtures/claude/claude.cmd")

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

# eventually PATTERN ARGUMENTS...
eventually() {
  local deadline=$((SECONDS + 120))
  while ((SECONDS < deadline)); do
    watchdog "${@:2}" >"$scratch/said" 2>&1 || true
    grep --quiet --extended-regexp -- "$1" "$scratch/said" && break
    sleep 0.5
  done
  expect 0 "$@" || { cat "$scratch/terminal" && false; }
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

# At a terminal, Windows runs Claude Code as a child of `run`, and a shim may stand between.
# keeps_its_session SHIM
keeps_its_session() {
  mkdir "$drive/$1"
  cd "$drive/$1"
  isolated git init --quiet
  rm ../script.json*
  echo '[{"todos": ["Prove it"]}, {"await": "../'"$1"'.go"}, {"write": {"path": "proof.txt", "text": "yes"}},
    {"tick": 1}]' >../script.json
  # The pipe keeps the terminal open until the session has been checked.
  exec 3> >(isolated WATCHDOG_CLAUDE_BIN="C:\\$1.cmd" script --quiet --command \
    "wine C:/claude-watchdog.exe run 'Write the proof' --name $1 --verify 'type proof.txt'" \
    "$scratch/terminal" >/dev/null)
  eventually "$1 +LeadChanged.*found under its launcher" events dump
  touch "../$1.go"
  eventually "$1 +RunCompleted" events dump
  expect 0 "$1 +Checked: check passed" events dump
  if grep --extended-regexp "$1 +(LeadExited|LeftoverNoted)" "$scratch/said"; then
    echo "FAILED: the session behind $1.cmd was ended"
    return 1
  fi
  exec 3>&-
}

# npm's shim is gone round. A person's own is run, so the prompt must travel in a file.
sed 's/node_modules.*claude\.exe/claude-watchdog.exe/' "$npm_shim" >"$drive/npm.cmd"
keeps_its_session npm
printf '@echo off\r\nC:\\claude-watchdog.exe scripted-agent -- %%*\r\n' >"$drive/own.cmd"
keeps_its_session own
grep --quiet 'own.prompt.md' "$drive/script.json.heard"

expect 0 Stopped stop
expect 0 rebuilt replay
expect 0 'up to event' replay --check
echo made-up | expect 0 Stored key set
expect 0 Deleted key delete
