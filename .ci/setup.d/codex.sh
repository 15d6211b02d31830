# The real Codex. It brings its own sandbox, which needs user namespaces.

command -v npm >/dev/null || apt_install npm

codex_version=0.177.4
codex_folder=$CI_TOOLS/codex-$codex_version
export WATCHDOG_TEST_CODEX=$codex_folder/node_modules/.bin/codex
if [[ ! -x $WATCHDOG_TEST_CODEX ]]; then
  npm install --prefix "$codex_folder" --no-audit --no-fund "@openai/codex@$codex_version"
fi
