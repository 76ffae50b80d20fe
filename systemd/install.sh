#!/bin/bash
# Installs or upgrades the unit on Raspberry Pi OS Bookworm or Trixie: sudo systemd/install.sh
# Settings and data are kept, and the old release stays in use unless the new one starts.
set -e

here=$(dirname "$(realpath "$0")")
prefix=/opt/ethanose
settings=/etc/ethanose/ethanose.toml
# shellcheck source=systemd/release.sh
source "$here/release.sh"

need_root
[[ $(getconf LONG_BIT) == 64 ]] || stop "this system is 32-bit; install Raspberry Pi OS (64-bit)"
need_python "install Raspberry Pi OS Bookworm or Trixie"

begin_install python3-venv python3-spidev procps
# Only Raspberry Pi's archive has lgpio; PyPI's can be an empty stub.
apt-get install -qq --no-install-recommends python3-lgpio ||
    echo "python3-lgpio could not be installed, so there will be no buzzer or LED." >&2

new_release --system-site-packages
pip=("$release/bin/pip" install --no-cache-dir --disable-pip-version-check --no-warn-conflicts)
"${pip[@]}" --only-binary :all: --requirement "$here/requirements.txt"
"${pip[@]}" --no-deps "$sources"
# Shows that the unit loads, and writes the bytecode that ethanose.service asks for.
PYTHONOPTIMIZE=2 PYTHONPYCACHEPREFIX=$release/bytecode "$release/bin/python" -P -c \
    'import ethanose.cli.run, ethanose.devices.bridge, ethanose.devices.iio, ethanose.unit.service.loop, gpiozero.pins.local'

step "User, settings and service"
install -D -m 644 "$here/sysusers.conf" /etc/sysusers.d/ethanose.conf
systemd-sysusers ethanose.conf
install -d -o ethanose -g ethanose -m 750 /var/lib/ethanose
# With its socket in memory, doctor can ask the unit even when the card is read-only.
ln -sfT /run/ethanose/unit.sock /var/lib/ethanose/unit.sock
[[ -e $settings ]] || install -D -m 644 "$here/../host/ethanose/unit/ethanose.toml" $settings
install -m 644 "$here/ethanose.service" /etc/systemd/system/
install -D -m 644 "$here/journald.conf" /etc/systemd/journald.conf.d/90-ethanose.conf
if command -v raspi-config >/dev/null; then raspi-config nonint do_spi 0; fi
use_new_release
ln -sf $prefix/current/bin/ethanose /usr/local/bin/ethanose
systemctl enable ethanose.service
sync
if [[ -d /run/systemd/system ]]; then
    systemctl daemon-reload
    systemctl restart systemd-journald.service
    journalctl --flush
    if ! systemctl restart ethanose.service; then
        # systemd keeps trying, so this is enough to bring the old release back.
        use_previous_release || true
        stop "the new release did not start; see: journalctl -u ethanose"
    fi
fi

step "Installed. Settings are in $settings. Next: sudo ethanose setup"
