# The real Claude Code, the terminal that it runs in, and what its own sandbox needs.

apt_install tmux bubblewrap socat
command -v npm >/dev/null || apt_install npm

claude_version=2.1.358
claude_folder=$CI_TOOLS/claude-code-$claude_version
export WATCHDOG_TEST_CLAUDE=$claude_folder/node_modules/.bin/claude
if [[ ! -x $WATCHDOG_TEST_CLAUDE ]]; then
  npm install --prefix "$claude_folder" --no-audit --no-fund "@anthropic-ai/claude-code@$claude_version"
fi
