# Bash completion for tare. The words come from --help, so they are always the installed version's.
_tare() {
    local tare=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} words=
    if ((COMP_CWORD == 1)); then
        words=$("$tare" --help | sed -nE 's/^  ([a-z]+)  +[A-Z].*/\1/p')
    elif [[ $word == -* ]]; then
        words="--help $("$tare" "$command" --help 2>/dev/null |
            sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p')"
    elif [[ $previous =~ ^--[a-z-]+$ ]]; then
        words=$("$tare" "$command" --help 2>/dev/null |
            sed -nE "s/^  (-., |    )$previous ([a-z0-9-]+\|[a-z0-9|-]+).*/\2/p" | tr '|' ' ')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _tare tare
