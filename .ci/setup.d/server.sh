# A real sshd, which the tests start on loopback, and the user as whom they log in. That user has no
# password and no key of its own, and its shell is not POSIX.

apt_install openssh-client openssh-server tcsh git-lfs
mkdir -p /run/sshd

export WATCHDOG_TEST_SSH_USER=watchdog-server
if ! id "$WATCHDOG_TEST_SSH_USER" >/dev/null 2>&1; then
  useradd --system --no-create-home --home-dir / --password '*' --shell /usr/bin/tcsh "$WATCHDOG_TEST_SSH_USER"
fi
