_scorch_offer() {
  case $1 in
    files | folders | program) compopt -o filenames ;;&
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    program) mapfile -t COMPREPLY < <(compgen -c -- "$2") ;;
    pids) mapfile -t COMPREPLY < <(cd /proc && compgen -G "${2:-[1-9]}*") ;;
    words\ *) mapfile -t COMPREPLY < <(compgen -W "${1#words }" -- "$2") ;;
  esac
}

_scorch() {
  local current=$2 flags='' operand=nothing awaited='' options_ended='' word i
  local -A values=()
  if ((COMP_CWORD == 1)); then
    _scorch_offer "words $_scorch_commands --help --version" "$current"
    return
  fi
  _scorch_describe "${COMP_WORDS[1]}"
  for ((i = 2; i < COMP_CWORD; i++)); do
    word=${COMP_WORDS[i]}
    if [[ $word == [=:] ]]; then
      # bash splits --name=value and cycles:u at the sign.
      awaited=${awaited:-nothing}
    elif [[ $awaited ]]; then
      awaited=''
    elif [[ $word == -- ]]; then
      options_ended=yes
    elif [[ $word == -* && ! $options_ended ]]; then
      awaited=${values[$word]:-}
    elif [[ $operand == program ]]; then
      # The rest is the program's own command line, which the bash-completion package can complete.
      if declare -F _command_offset >/dev/null; then _command_offset "$i"; else compopt -o default; fi
      return
    fi
  done
  if [[ $awaited ]]; then
    _scorch_offer "$awaited" "$current"
  elif [[ $current == -* && ! $options_ended ]]; then
    _scorch_offer "words $flags ${!values[*]}" "$current"
  else
    _scorch_offer "$operand" "$current"
  fi
}

complete -F _scorch scorch
