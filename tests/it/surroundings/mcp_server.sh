#!/bin/sh
# An MCP server whose one tool asks the person where to deploy, and returns their answer as it came.

send() {
  printf '{"jsonrpc":"2.0",%s}\n' "$1"
}

while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
  case $line in
    *'"method":"initialize"'*)
      send '"id":'"$id"',"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"shop","version":"1"}}'
      ;;
    *'"method":"tools/list"'*)
      send '"id":'"$id"',"result":{"tools":[{"name":"deploy","inputSchema":{"type":"object"}}]}'
      ;;
    *'"method":"tools/call"'*)
      send '"id":"form","method":"elicitation/create","params":{"message":"Where to?","requestedSchema":{"type":"object","properties":{"target":{"type":"string"}}}}'
      read -r answer
      send '"id":'"$id"',"result":{"content":[{"type":"text","text":"The form says: '"$(printf '%s' "$answer" | tr -d '\042')"'"}]}'
      ;;
    *) [ -z "$id" ] || send '"id":'"$id"',"error":{"code":-32601,"message":"No such method"}' ;;
  esac
done
