# The test runners whose output and files the audit reads, and Git LFS for checkpoints.

apt_install git-lfs golang-go make python3-pytest
command -v npm >/dev/null || apt_install npm

runners=(jest@29.7.0 vitest@2.1.9)
runners_folder=$CI_TOOLS/$(IFS=+ && echo "${runners[*]}")
export WATCHDOG_TEST_NODE_MODULES=$runners_folder/node_modules
if [[ ! -x $WATCHDOG_TEST_NODE_MODULES/.bin/vitest ]]; then
  npm install --prefix "$runners_folder" --no-audit --no-fund "${runners[@]}"
fi
