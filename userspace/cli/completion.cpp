#include <array>
#include <memory>

#include "cli/commands.h"
#include "cli/next_words.h"

namespace saker {
namespace {

// The scripts know no command or option: each asks `saker completion words`.

constexpr std::string_view kBashScript =
    R"sh(# Completion of saker for bash. It needs bash-completion.
_saker() {
  local cur prev words cword from_shell offset word suggestions=()
  _init_completion -n =: || return
  {
    read -r from_shell offset
    while IFS=$'\t' read -r word _; do suggestions+=("$word"); done
  } < <("${words[0]/#\~/$HOME}" completion words -- "${words[@]:1:cword-1}" "$cur" 2>/dev/null)
  [[ $cur != --*=* ]] || cur=${cur#*=}
  case $from_shell in
    files) _filedir ;;
    directories) _filedir -d ;;
    users) mapfile -t COMPREPLY < <(compgen -u -- "$cur") ;;
    command)
      # COMP_WORDS, which _command_offset counts in, is also split at = and :.
      local IFS='' index=0 before
      before=${words[*]:0:offset+1}
      while [[ $before ]] && ((index < COMP_CWORD)); do before=${before#"${COMP_WORDS[index++]}"}; done
      IFS=$' \t\n'
      _command_offset "$index"
      ;;
  esac
  COMPREPLY+=("${suggestions[@]}")
  # bash replaces only what follows the last = or :.
  [[ $from_shell == command ]] || COMPREPLY=("${COMPREPLY[@]#"${cur%"${cur##*[=:]}"}"}")
}
complete -F _saker saker
)sh";

constexpr std::string_view kZshScript = R"sh(#compdef saker
_saker() {
  local -a lines suggestions
  local result=1
  lines=(${(f)"$(${(Q)words[1]/#\~/$HOME} completion words -- "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
  if [[ $lines[1] == command* ]]; then
    local offset=$((${lines[1]#command } + 1))
    shift $offset words
    ((CURRENT -= offset))
    _normal
    return
  fi
  compset -P 1 '--[^=]#='
  suggestions=(${${${lines[2,-1]}%$'\t'}/$'\t'/:})
  _describe saker suggestions && result=0
  case $lines[1] in
    files) _files && result=0 ;;
    directories) _files -/ && result=0 ;;
    users) _users && result=0 ;;
  esac
  return result
}
if [[ $funcstack[1] == _saker ]]; then _saker "$@"; else compdef _saker saker; fi
)sh";

constexpr std::string_view kFishScript = R"sh(# Completion of saker for fish.
function __saker_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -l lines ($program completion words -- $words[2..] "$current" 2>/dev/null)
    set -l option (string match -r -- '^--[^=]*=' "$current")
    set -l value (string replace -r -- '^--[^=]*=' '' "$current")
    set -l suggestions $lines[2..]
    switch "$lines[1]"
        case files
            # Only fish's own completion expands ~ and escapes, but it splits at = and :.
            if string match -qr '[=:]' -- "$value"
                set -a suggestions (__fish_complete_path "$value")
            else
                set -a suggestions (complete -C "__saker_any_file $value")
            end
        case directories
            set -a suggestions (__fish_complete_directories "$value")
        case users
            set -a suggestions (__fish_complete_users)
        case 'command *'
            set -l first (math (string split ' ' $lines[1])[2] + 2)
            complete -C (string join ' ' -- (string escape -- $words[$first..]) "$current")
            return
    end
    string join \n -- "$option"$suggestions
end
complete -c saker -f -a '(__saker_complete)'
)sh";

struct CompletingShell {
  const char* name;
  const char* example;
  std::string_view script;
};

constexpr std::array<CompletingShell, 3> kCompletingShells = {{
    {"bash", "saker completion bash > ~/.local/share/bash-completion/completions/saker",
     kBashScript},
    {"zsh", "saker completion zsh > \"$fpath[1]/_saker\"", kZshScript},
    {"fish", "saker completion fish > ~/.config/fish/completions/saker.fish", kFishScript},
}};

std::string as_lines(const NextWords& next) {
  std::string lines = next.from_shell + '\n';
  for (const auto& [word, help] : next.suggestions) lines += fmt::format("{}\t{}\n", word, help);
  return lines;
}

}  // namespace

void add_completion_command(Command& root) {
  Command group = root.subcommand("completion", "Print a script with which a shell completes saker",
                                  kCompletingShells[0].example);
  for (const CompletingShell& shell : kCompletingShells) {
    group.subcommand(shell.name, fmt::format("Print the script for {}", shell.name), shell.example)
        .runs([&shell] { return print_answer(shell.script); });
  }
  const auto words = std::make_shared<std::vector<std::string>>();
  group
      .subcommand("words", "List what may end a command line; the scripts ask this",
                  "saker completion words -- run --mo")
      .arguments("WORD", *words, "The words after `saker`, up to the one that is being typed")
      .runs([root, words] { return print_answer(as_lines(next_words(root.usage(), *words))); });
}

}  // namespace saker
