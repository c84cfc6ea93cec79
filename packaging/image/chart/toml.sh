#!/bin/sh
# Reversible edits of a runtime's TOML file. Each reads the text and prints the new one. Only whole
# lines change, and each is marked, so that undoing needs no copy that could have gone stale.

added_mark=' # added by Saker'
hidden_mark='# hidden by Saker: '

toml_undo() { sed -e "/$added_mark\$/d" -e "s/^$hidden_mark//"; }

# An awk rule that sets `inside` while the lines are those of `table`, however its name is quoted.
# shellcheck disable=SC2016
track_table='
  function bare(text) { sub(/#.*/, "", text); gsub(/[][ \t\r"\047]/, "", text); return text }
  { is_header = $0 ~ /^[ \t]*\[/ }
  is_header { inside = bare($0) == bare(table) }
  { is_key = inside && $0 ~ "^[ \t]*\"?" key "\"?[ \t]*=" }'

# toml_get TABLE KEY: a string's value, or nothing.
toml_get() {
  awk -v table="$1" -v key="$2" "$track_table"'
    is_key { sub(/^[^=]*=[ \t]*["\047]/, ""); sub(/["\047].*/, ""); print }'
}

# toml_set TABLE KEY VALUE [LINE]: a table that is missing is added, with LINE in it too.
toml_set() {
  awk -v table="$1" -v key="$2" -v value="$3" -v more="${4-}" \
    -v added="$added_mark" -v hidden="$hidden_mark" "$track_table"'
    function add_key() { print key " = \"" value "\"" added }
    { print (is_key ? hidden : "") $0 }
    is_header && inside { add_key(); found = 1 }
    END {
      if (found) exit
      print "[" table "]" added
      if (more != "") print more added
      add_key()
    }'
}
