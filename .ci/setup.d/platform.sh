# A real Secret Service for `key`, and systemd-analyze for the service's unit.
apt_install dbus-daemon gnome-keyring systemd
