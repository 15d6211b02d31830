#!/usr/bin/env bash
# Runs the tests that drive the real Claude Code, on Ubuntu or macOS. Those that also need a browser,
# ntfy or a test runner are left to .ci/run. Any arguments go to the test harness.
set -euo pipefail
cd "$(dirname "$0")/.."

export CI_TOOLS=${CI_TOOLS:-$HOME/.cache/claude-watchdog-ci}

# The set-up scripts call this. Homebrew has the same names for what they ask for.
apt_install() {
  if command -v "$1" >/dev/null; then
    return
  elif [[ $(uname) == Darwin ]]; then
    brew install "$@"
  else
    sudo apt-get update --quiet=2
    sudo apt-get install --yes --quiet=2 --no-install-recommends "$@"
  fi
}

for script in claude-code github; do
  # shellcheck source=/dev/null
  source ".ci/setup.d/$script.sh"
done

# A test says in its `ignore` attribute what it needs.
installed='(Claude Code|tmux|@octokit/openapi)'
names=$(grep -rhE -A3 "#\[ignore = \"needs $installed((,| and) $installed)*\"\]" tests/it |
  sed -nE 's/^ *fn ([a-z0-9_]+)\(\).*/::\1/p')
[[ -n $names ]]

# shellcheck disable=SC2086 # Each name is one word.
cargo test --locked --test it -- --ignored "$@" $names
