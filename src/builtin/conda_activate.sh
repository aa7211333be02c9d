#!/bin/sh
# `ciorch_conda_activate PREFIX BASE FOLDER` does what `conda activate PREFIX` does, with the conda of BASE. Conda answers
# with shell code, which this keeps in FOLDER under a checksum of all that conda has read to write it. That code runs the
# environment's hooks each time. There are no globs here, since zsh fails on one that matches nothing.

# Prints what the answer depends on. Fails where that is more than this follows.
ciorch_conda_inputs() {
    [ "${CONDA_SHLVL:-0}" -le 1 ] || return
    printf '%s\n' "$1" "$2" "$PATH" "${PS1-}" "${HOME-}"
    env | grep -E '^([^=]*(CONDA|_CE_)|PYTHON|PATH=|XDG_CONFIG_HOME=)' | sort | grep . || return
    [ ! -d "${CONDARC-}" ] && [ -d "$1/conda-meta" ] || return
    for each in "$1" "${CONDA_PREFIX:-$1}"; do
        [ ! -e "$each/conda-meta/state" ] && [ ! -e "$each/etc/conda/env_vars.d" ] || return
        if [ -e "$each/etc/conda" ]; then ls -aLR "$each/etc/conda" || return; fi
    done
    for each in "$1" "$2" "${CONDA_PREFIX:-$1}" "${CONDA_ROOT:-$2}" /etc/conda /var/lib/conda "${HOME-}" "${HOME-}/.conda" \
        "${HOME-}/.config/conda" "${XDG_CONFIG_HOME-}/conda"; do
        [ ! -e "$each/condarc.d" ] || return
        for file in "$each/.condarc" "$each/condarc"; do
            if [ -f "$file" ]; then cksum "$file" || return; fi
        done
    done
    for file in "${CONDARC-}" "$2/conda-meta/history"; do
        if [ -f "$file" ]; then cksum "$file" || return; fi
    done
}

# Prints the file that has the answer.
ciorch_conda_answer() {
    inputs=$(ciorch_conda_inputs "$1" "$2") && sum=$(printf '%s' "$inputs" | cksum) || return
    file=$3/${sum%% *}-${sum##* }
    if [ ! -f "$file" ]; then
        export PS1="${PS1-}"
        mkdir -p "$3" && draft=$(mktemp "$3/draft.XXXXXX") || return
        # An answer with a warning is not kept, so that each shell shows it.
        warnings=$(conda shell.posix activate "$1" 2>&1 > "$draft") && [ -z "$warnings" ] && [ -s "$draft" ] &&
            mv "$draft" "$file" || return
    fi
    printf '%s\n' "$file"
}

ciorch_conda_activate() {
    set -- "$1" "$(ciorch_conda_answer "$@" 2> /dev/null || :)"
    if [ -z "$2" ]; then
        conda activate "$1"
    else
        # As in conda's own function, a hook that fails does not fail the activation.
        # shellcheck source=/dev/null
        . "$2" || :
    fi
}
