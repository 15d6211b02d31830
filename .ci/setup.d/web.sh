# The browser that web sessions are tested in.

apt_install chromium
export WATCHDOG_TEST_CHROMIUM=/usr/bin/chromium
