#!/bin/bash
# Stands in for one interactive Claude Code: it keeps a registry entry and a transcript, and calls
# the real hook from a grandchild, with no variable that names it.
# Usage: stand_in.sh NUMBER ITERATIONS FOLDER. Each prompt that it is fed goes to FOLDER/NUMBER.
set -eu
number=$1 iterations=$2 folder=$3
id=session-$number
transcript=$CLAUDE_CONFIG_DIR/projects/crowd/$id.jsonl
read -ra stat <"/proc/$$/stat"
lines=0

register() {
  printf '{"pid":%s,"sessionId":"%s","cwd":"%s","startedAt":%s000,"procStart":"%s",%s,"status":"%s"}' \
    $$ "$id" "$PWD" "$EPOCHSECONDS" "${stat[21]}" '"kind":"interactive","entrypoint":"cli"' "$1" \
    >"$CLAUDE_CONFIG_DIR/sessions/$$.json"
}

record() {
  printf '{"uuid":"%s-%s",%s}\n' "$id" $((++lines)) "$1" >>"$transcript"
}

hook() {
  sh -c 'claude-watchdog hook; :' <<<"{\"session_id\":\"$id\",\"cwd\":\"$PWD\",$1}"
}

register busy
arguments="task number $number. --no-classifier --max-iterations $iterations"
answer=$(hook '"hook_event_name":"UserPromptExpansion","command_name":"watchdog:start","command_args":"'"$arguments"'"')
record '"type":"user","origin":{"kind":"human"},"message":{"content":"/watchdog:start"}'

# No turn ends until every session has its loop.
echo "$answer" >"$folder/$number"
flock --shared "$folder/gate" true

while :; do
  record '"type":"assistant","message":{"id":"m'$lines'","stop_reason":"end_turn","content":"Done."}'
  answer=$(hook '"hook_event_name":"Stop"')
  [[ $answer =~ \"additionalContext\":(\"[^\"]*\") ]] || break
  record '"type":"attachment","attachment":{"type":"hook_additional_context","hookEvent":"Stop","content":['"${BASH_REMATCH[1]}"']}'
  echo "$answer" >>"$folder/$number"
done
register idle
