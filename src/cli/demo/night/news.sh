# The check of the demo's second phase. Git lends it a shell, since Windows has none of its own.
expect() {
  if grep -qs "$1" NEWS.md; then echo "ok - $2"; else echo "not ok - $2" && exit 1; fi
}
skip() {
  echo "ok - $2 # SKIP"
}

expect 10% "gives the rise"
expect Monday "names the day"
