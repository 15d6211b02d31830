# The linter and the type check for the Python module that scratch copies load.

apt_install python3-venv
linters=(ruff==0.17.8 mypy==2.5.0)
linters_folder=$CI_TOOLS/$(IFS=+ && echo "${linters[*]//==/-}")
export PYTHON_LINTERS=$linters_folder/bin
if [[ ! -x $PYTHON_LINTERS/mypy ]]; then
  /usr/bin/python3 -m venv --clear "$linters_folder"
  "$PYTHON_LINTERS/pip" install --quiet "${linters[@]}"
fi
