#!/bin/bash
# Installs or upgrades the server on Debian 12 or later: Mosquitto with TLS, the dashboard and fuse.
# Cars, keys, settings and history are kept. docs/server.md is its manual.
set -e

usage="usage: sudo $0 [ADDRESS] [--restore BACKUP] [--authority FOLDER]
ADDRESS is the name or IPv4 address by which cars reach this server. It is needed the first time."
here=$(dirname "$(realpath "$0")")
prefix=/opt/ethanose-server
settings=/etc/ethanose-server
state=/var/lib/ethanose-server
services=(mosquitto.service ethanose-dashboard.service ethanose-fuse.service)
# shellcheck source=systemd/release.sh
source "$here/../systemd/release.sh"

address='' backup='' authority=''
while (($#)); do
    case $1 in
        --restore) backup=${2:?$usage} && shift ;;
        --authority) authority=${2:?$usage} && shift ;;
        -h | --help) echo "$usage" && exit ;;
        -*) stop "$usage" ;;
        *) [[ -z $address ]] || stop "$usage"; address=$1 ;;
    esac
    shift
done
[[ $address || $backup || -e $settings/address.env ]] || stop "$usage"
need_root
[[ -d /run/systemd/system ]] || stop "needs a system that runs systemd"
if [[ $backup ]]; then
    [[ ! -e $state ]] || stop "$state exists, and a restore never overwrites; see docs/server.md"
    tar -tzf "$backup" "${state#/}/owner.key" >/dev/null || stop "$backup is not a whole backup"
fi

# Mosquitto's service is reloaded with /bin/kill, which is in procps.
begin_install mosquitto procps openssl python3-venv ca-certificates
need_python "Debian has it from release 12"

# shellcheck disable=SC2119 # the server needs no options for its venv
new_release
"$release/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check "$sources"

step "Certificates, accounts and services"
install -D -m 644 "$here/systemd/sysusers.conf" /etc/sysusers.d/ethanose-server.conf
systemd-sysusers ethanose-server.conf
if [[ $backup ]]; then
    tar -xzf "$backup" -C / "${settings#/}" "${state#/}" etc/mosquitto/ethanose
fi
"$release/bin/ethanose" server configure "$here" ${address:+"$address"} \
    ${authority:+--authority "$authority"}
# Each service can read its own secrets and no others. Only root can read the authority's key.
chmod 755 $settings /etc/mosquitto/ethanose
chmod 700 $settings/authority
chown mosquitto: /etc/mosquitto/ethanose/*
chown -R ethanose-dashboard: $state
chown root:ethanose-dashboard $settings/{{dashboard,page}.password,page.crt,page.key,notify.txt}
chown root:ethanose-fuse $settings/fuse.password
chmod 640 $settings/{*.password,page.crt,page.key,notify.txt}
install -m 644 "$here"/systemd/*.service /etc/systemd/system/
use_new_release
# If a unit is installed on this machine too, its command stays. It has `ethanose server` as well.
for program in ethanose train-ga; do
    [[ -e /usr/local/bin/$program ]] || ln -sf $prefix/current/bin/$program /usr/local/bin/
done
systemctl daemon-reload
systemctl enable --quiet "${services[@]}"

started() {
    systemctl stop "${services[@]}"
    systemctl reset-failed "${services[@]}" 2>/dev/null # which sets NRestarts to 0
    systemctl start "${services[@]}" || return
    for _ in {1..120}; do
        # The port opens before the dashboard has read its files, so it is the page that is asked.
        if python3 -c 'import http.client, ssl
page = http.client.HTTPSConnection("127.0.0.1", 8765, context=ssl._create_unverified_context())
page.request("GET", "/") or page.getresponse()' 2>/dev/null; then
            sleep 3 # for a service that fails once it has reached the broker
            for service in "${services[@]}"; do
                systemctl is-active --quiet "$service" || return
                [[ $(systemctl show --value -p NRestarts "$service") == 0 ]] || return
            done
            return
        fi
        sleep 1
    done
    return 1
}
if ! started; then
    if use_previous_release; then
        systemctl restart "${services[@]}" || true
    fi
    stop "the server did not start; see: journalctl -u mosquitto -u 'ethanose-*'"
fi

address=$(sed -n 's/^ADDRESS=//p' $settings/address.env)
step "Installed"
cat <<END
The dashboard is at https://$address:8765 and its password is in $settings/page.password.
Its certificate has the $(openssl x509 -noout -fingerprint -sha256 -in $settings/page.crt)
Cars connect to $address on TCP port 8883, which your router and firewall must let through.

To add a car:    sudo ethanose server add van-1
To be notified:  put an Apprise URL in $settings/notify.txt
END
