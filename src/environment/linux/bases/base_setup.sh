#!/bin/sh
# Makes a root file system into a base. It runs as root inside it, with ciorch's files in /.given. Standard output is
# for the user, and standard error for the log.
#
#   HAS_ALL_IDS         empty when root and runner are one user
#   WANTED_PACKAGES     to install, of which those that the distribution lacks are left out
#   CATALOGUE_PACKAGES  /ciorch/packages is to list those of them that the distribution has
#   NEEDS_APT           empty when the base is of use without any package
set -eu
export DEBIAN_FRONTEND=noninteractive LC_ALL=C

use_machines_network() {
    mkdir -p /etc/ssl/certs /usr/local/share/ca-certificates
    rm -f /etc/hosts /etc/resolv.conf /etc/ssl/certs/ca-certificates.crt
    cat /.given/hosts > /etc/hosts
    cat /.given/resolv.conf > /etc/resolv.conf
    cat /.given/certificates > /etc/ssl/certs/ca-certificates.crt
    cat /.given/certificates > /usr/local/share/ca-certificates/machine.crt
}

add_runner() {
    touch /etc/passwd /etc/group
    sed -i -e '/^runner:/d' -e '/^[^:]*:[^:]*:1001:/d' /etc/passwd /etc/group
    echo 'runner:x:1001:1001::/home/runner:/bin/bash' >> /etc/passwd
    echo 'runner:x:1001:' >> /etc/group
    [ ! -f /etc/shadow ] || echo 'runner:*:19000:0:99999:7:::' >> /etc/shadow
    mkdir -p /home/runner /etc/sudoers.d
    # Not .bash_logout, which fails a login shell that has `set -e`.
    for file in .bashrc .profile; do
        [ ! -f "/etc/skel/$file" ] || cp "/etc/skel/$file" /home/runner/
    done
    chown -R 1001:1001 /home/runner
    cat > /etc/sudoers.d/runner << 'END'
Defaults !fqdn, !pam_session
Defaults secure_path = /usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/ciorch/bin
Defaults env_keep += "DEBIAN_FRONTEND *_proxy *_PROXY SSL_CERT_* *_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_* npm_config_*"
runner ALL=(ALL:ALL) NOPASSWD: ALL
ALL ALL=(root) NOPASSWD: /ciorch/ciorch inside tool *
END
    chmod 440 /etc/sudoers.d/runner
}

configure_apt() {
    mkdir -p /etc/apt/apt.conf.d /etc/apt/trusted.gpg.d /etc/dpkg/dpkg.cfg.d
    # Images have this to throw the downloads away, which later jobs install from.
    rm -f /etc/apt/apt.conf.d/docker-clean
    touch /etc/apt/sources.list
    for key in /.given/keys/*; do
        [ ! -f "$key" ] || cat "$key" > "/etc/apt/trusted.gpg.d/${key##*/}"
    done
    cat /.given/apt.conf - > /etc/apt/apt.conf.d/90ciorch << 'END'
APT::Get::Assume-Yes "true";
APT::Get::Always-Include-Phased-Updates "true";
Acquire::Retries "3";
Acquire::Languages "none";
DPkg::Lock::Timeout "600";
DPkg::Use-Pty "false";
DPkg::Options { "--force-confdef"; "--force-confold"; };
END
    printf '%s\n' force-unsafe-io 'path-exclude=/usr/share/man/*/*' 'path-exclude=/usr/share/locale/*/LC_MESSAGES/*' \
        > /etc/dpkg/dpkg.cfg.d/ciorch
}

# Prints those of its arguments that apt can install.
available() {
    apt-cache policy "$@" | while read -r first second; do
        case $first in
            Candidate:) [ "$second" = '(none)' ] || echo "$package" ;;
            *:) [ -n "$second" ] || package=${first%:} ;;
        esac
    done
}

show_progress() {
    last=
    while IFS=: read -r kind _ percent _; do
        case $kind:$percent in
            dlstatus:[0-9]*) now="Downloading packages: $((${percent%.*} / 25 * 25))%" ;;
            pmstatus:[0-9]*) now="Installing packages: $((${percent%.*} / 20 * 20))%" ;;
            *) continue ;;
        esac
        [ "$now" = "$last" ] || echo "$now"
        last=$now
    done
}

# add_package NAME DEPENDS, of the files in /.package. Its version is lower than that of any real package.
add_package() {
    printf '%s\n' "Package: $1" 'Version: 0~conda' 'Architecture: all' ${2:+"Depends: $2"} 'Maintainer: ciorch' \
        "Description: $1 from conda" > /.package/DEBIAN/control
    dpkg-deb -Znone --build /.package "/ciorch/repository/$1.deb" > /dev/null
    cat /.package/DEBIAN/control
    printf 'Filename: ./%s.deb\nSize: %s\nSHA256: %.64s\n\n' "$1" "$(wc -c < "/ciorch/repository/$1.deb")" \
        "$(sha256sum < "/ciorch/repository/$1.deb")"
}

# Lets apt install the catalogue's packages that the distribution lacks. It would otherwise fail, or take a name such
# as g++-13 for a pattern and install others.
offer_missing_packages() {
    mkdir -p /ciorch/repository /.package/DEBIAN /etc/apt/sources.list.d
    chmod 755 /.package/DEBIAN
    while read -r package companions; do
        if grep -Fqx -e "$package" /ciorch/packages; then continue; fi
        printf '#!/bin/sh\nexec /ciorch/ciorch inside package %s\n' "$package" > /.package/DEBIAN/postinst
        chmod 755 /.package/DEBIAN/postinst
        add_package "$package" ''
        rm /.package/DEBIAN/postinst
        for companion in $companions; do add_package "$companion" "$package"; done
    done < /.given/from-conda > /ciorch/repository/Packages
    rm -r /.package
    printf 'Origin: ciorch\nDate: %s\nSHA256:\n %.64s %s Packages\n' "$(date -Ru)" \
        "$(sha256sum < /ciorch/repository/Packages)" "$(wc -c < /ciorch/repository/Packages)" > /ciorch/repository/Release
    echo 'deb [trusted=yes] file:/ciorch/repository ./' > /etc/apt/sources.list.d/ciorch.list
    apt-get update -o Dir::Etc::SourceList=sources.list.d/ciorch.list -o Dir::Etc::SourceParts=- -o APT::Get::List-Cleanup=0
}

# shellcheck disable=SC2046,SC2086 # lists of words
install_packages() {
    apt-get update --error-on=any >&2 || apt-get update >&2 || return
    packages=$(available $WANTED_PACKAGES)
    for package in $WANTED_PACKAGES; do
        echo "$packages" | grep -Fqx -e "$package" || echo "The mirror has no package $package"
    done
    { apt-get install --no-install-recommends -o APT::Status-Fd=3 $packages 3>&1 >&2 && touch /.installed; } | show_progress
    rm /.installed 2> /dev/null || return
    apt-get clean
    available $CATALOGUE_PACKAGES > /ciorch/packages
    offer_missing_packages >&2
    apt-cache gencaches >&2
    # It takes apt-get's arguments, and actions that miss it fetch it from GitHub.
    ln -sf /usr/bin/apt-get /ciorch/bin/apt-fast
    cat /.given/systemctl > /ciorch/bin/systemctl
    chmod 755 /ciorch/bin/systemctl
    if [ -f /etc/locale.gen ]; then echo 'en_US.UTF-8 UTF-8' >> /etc/locale.gen && locale-gen >&2; fi
}

# Each program that could be provided gets a stand-in.
add_catalogue() {
    cat /.given/tool > /ciorch/tool
    printf '#!/bin/sh\nexec %s "$@"\n' "$CIORCH_COMMAND" > /ciorch/ciorch
    chmod 755 /ciorch/tool /ciorch/ciorch
    while IFS=: read -r programs first_package has_other_source; do
        [ -n "$has_other_source" ] || grep -sFqx -e "$first_package" /ciorch/packages || continue
        for program in $programs; do
            command -v "$program" > /dev/null || ln -sf ../tool "/ciorch/bin/$program"
        done
    done < /.given/catalogue
}

open_to_runner() {
    mkdir -p /opt/hostedtoolcache /opt/pipx /opt/pipx_bin /usr/local/bin /usr/local/lib /tmp /var/tmp /run/lock
    # Or each job's pipx would first make this, and ask the index for a newer pip.
    if command -v pipx > /dev/null && python3 -m venv /opt/pipx/shared >&2; then chown -R 1001:1001 /opt/pipx; fi
    find /ciorch /opt /usr/local -type d -exec chmod 777 {} +
    chmod 1777 /tmp /var/tmp /run/lock
    # ciorch's own folders may be under it.
    [ ! -d /root ] || chmod 711 /root
    rm -f /usr/lib/python3*/EXTERNALLY-MANAGED
    # Debian's login shells would drop what steps have added to the PATH.
    [ ! -f /etc/profile ] || sed -i 's/^\( *\)PATH=/\1: PATH=/' /etc/profile
}

# With no real sudo, nothing could become root. So all is the runner's, and sudo only pretends.
stand_in_for_sudo() {
    [ -z "$HAS_ALL_IDS" ] || find / -xdev \( -path /proc -o -path /dev -o -path /.given \) -prune -o -exec chown -h 1001:1001 {} +
    [ ! -d /etc/apt/apt.conf.d ] || echo 'APT::Sandbox::User "root";' >> /etc/apt/apt.conf.d/90ciorch
    mkdir -p /usr/bin
    for file in /usr/bin/sudo /usr/local/bin/sudo; do
        rm -f "$file"
        printf '#!/bin/sh\nexec /ciorch/ciorch inside sudo "$@"\n' > "$file"
        chmod 755 "$file"
    done
}

mkdir -p /ciorch/bin /ciorch/ready /ciorch/downloads /__ciorch
use_machines_network
add_runner
if command -v apt-get > /dev/null; then
    configure_apt
    if ! install_packages; then
        [ -z "$NEEDS_APT" ] || exit 1
        echo "apt cannot install packages here, so the base has only what it came with"
    fi
fi
use_machines_network
add_catalogue
open_to_runner
if [ -n "$HAS_ALL_IDS" ] && [ -u /usr/bin/sudo ]; then
    touch /ciorch/has-all-ids
    # As on GitHub, a service starts when it is installed.
    printf '#!/bin/sh\nexit 0\n' > /usr/sbin/policy-rc.d
    chmod 755 /usr/sbin/policy-rc.d
else
    stand_in_for_sudo
fi
