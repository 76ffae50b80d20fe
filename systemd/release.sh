# shellcheck shell=bash
# The steps that systemd/install.sh and broker/install.sh share. Each sets `prefix` and sources this.
# A release is a virtual environment in $prefix, and the link $prefix/current names the one in use.
set -Eeuo pipefail
umask 022
: "${prefix:?}"
checkout=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/..

step() { printf '\n== %s\n' "$1"; }
stop() { echo "install.sh: $1" >&2; exit 1; }

need_root() { [[ $EUID == 0 ]] || stop "needs root; run it with sudo"; }

# The argument says how to get a newer Python.
need_python() {
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        stop "needs Python 3.11 or later; $1"
}

# Keeps a second install from starting until this one ends, and then installs the named packages.
begin_install() {
    mkdir -p "$prefix"
    exec 9<"$prefix"
    flock --nonblock 9 || stop "another install is running; wait for it to end"
    step "System packages"
    export DEBIAN_FRONTEND=noninteractive
    apt-get update -qq
    apt-get install -qq --no-install-recommends "$@"
}

# Makes an empty release in $release, passing any arguments to venv. It also copies the package to
# $sources, because building leaves files behind, and in the checkout they would belong to root.
new_release() {
    step "Python packages"
    previous=$(readlink "$prefix/current" || true)
    release=$(mktemp -d "$prefix/release-XXXXXX")
    sources=$(mktemp -d)
    trap tidy EXIT
    trap 'stop "failed; mend the error above and run it again"' ERR
    chmod 755 "$release"
    python3 -m venv "$@" "$release"
    cp -r "$checkout"/{pyproject.toml,README.md,LICENSE,host,models} "$sources"
}

use_new_release() {
    sync
    ln -sfn "$release" "$prefix/current"
}

# Fails if this was the first install, so that there is nothing to go back to.
use_previous_release() { [[ $previous ]] && ln -sfn "$previous" "$prefix/current"; }

# Removes every release but the one in use, including whatever an interrupted install left.
tidy() {
    find "$prefix" -maxdepth 1 -name 'release-*' ! -path "$(readlink "$prefix/current" || true)" \
        -exec rm -rf {} +
    rm -rf "$sources"
}
