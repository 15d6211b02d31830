# A real ntfy server, a session bus with a notification daemon, and a browser for the report.

apt_install --install-recommends chromium dbus dunst xvfb fonts-dejavu-core

export WATCHDOG_TEST_NTFY=$CI_TOOLS/ntfy/bin/ntfy
if [[ ! -x $WATCHDOG_TEST_NTFY ]]; then
  micromamba create --yes --quiet --prefix "$CI_TOOLS/ntfy" --override-channels --channel conda-forge ntfy
fi
