#!/usr/bin/env bash
# Has dist build part of a release, into target/distrib.
#   release.sh archive TARGET    the archive for the system that this runs on, and its checksum
#   release.sh installers URL    the installers, which download from the GitHub repository at URL
set -euo pipefail
cd "$(dirname "$0")/.."

# The program prints its own completions and manual page, which Cargo.toml has the archive include.
archive() {
  local program=(cargo run --locked --quiet --profile dist --target "$1" --) extras=target/extras
  mkdir -p "$extras/completions" target/distrib
  "${program[@]}" man >"$extras/claude-watchdog.1"
  "${program[@]}" completions bash >"$extras/completions/claude-watchdog.bash"
  "${program[@]}" completions zsh >"$extras/completions/_claude-watchdog"
  "${program[@]}" completions fish >"$extras/completions/claude-watchdog.fish"
  "${program[@]}" completions powershell >"$extras/completions/claude-watchdog.ps1"
  # The installers take each archive's checksum from this manifest.
  dist build --artifacts=local --target="$1" --output-format=json >target/manifest.json
  mv target/manifest.json "target/distrib/$1-dist-manifest.json"
}

# dist reads the address only from Cargo.toml, and refuses installers without one. The project has no
# fixed address, so both are put there for the moment.
installers() {
  cp Cargo.toml target/Cargo.toml.original
  trap 'mv target/Cargo.toml.original Cargo.toml' EXIT
  sed -e "/^\[package\]$/a repository = \"$1\"" \
    -e '/^\[workspace.metadata.dist\]$/a hosting = "github"\ninstallers = ["shell", "powershell"]' \
    target/Cargo.toml.original >Cargo.toml
  dist build --artifacts=global
}

case ${1-} in
  archive) archive "$2" ;;
  installers) installers "$2" ;;
  *) echo "usage: $0 archive TARGET | installers URL" >&2 && exit 2 ;;
esac
