#!/bin/sh
# A base has no systemd. This does with `service` what workflows ask of systemctl.
action='' units='' is_now='' is_quiet=''
for word in "$@"; do
    case $word in
        --now) is_now=true ;;
        -q | --quiet) is_quiet=true ;;
        --no-pager | -l | --full) ;;
        -*) action=$word && break ;;
        *) if [ -z "$action" ]; then action=$word; else units="$units ${word%.service}"; fi ;;
    esac
done
case $action:$is_now in
    daemon-reload:* | enable: | disable:) exit 0 ;;
    enable:true) action=start ;;
    disable:true) action=stop ;;
    is-active:*) action=status ;;
    start:* | stop:* | restart:* | reload:* | status:*) ;;
    *) echo "systemctl: a base has no systemd, and its systemctl has no '$action'" >&2 && exit 1 ;;
esac
[ -z "$is_quiet" ] || exec > /dev/null
for unit in $units; do
    service "$unit" "$action" || exit
done
