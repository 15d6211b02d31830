# The demo's check. Git lends it a shell, since Windows has none of its own.
status=0
expect() {
  if [ "$(sh price.sh $2 2>&1)" = "$3" ]; then echo "ok - $1"; else echo "not ok - $1" && status=1; fi
}
skip() {
  echo "ok - $1 # SKIP"
}

for file in tests/*.test; do . "./$file"; done
exit $status
