# The installers whose environments a scratch copy must redirect, and the build backends as wheels,
# so that the tests need no registry.

apt_install python3-venv
command -v npm >/dev/null || apt_install npm

python_tools=(uv==0.14.0 poetry==2.5.4)
python_backends=(setuptools==84.2.1 wheel==0.48.0 hatchling==1.33.0 editables==0.6 flit_core==4.2.0 poetry-core==2.5.0)
node_tools=(pnpm@10.34.10 yarn@1.22.22 typescript@5.9.3)
installers_id=$(echo "${python_tools[*]} ${python_backends[*]} ${node_tools[*]}" | cksum | cut -d' ' -f1)
export WATCHDOG_TEST_INSTALLERS=$CI_TOOLS/installers-$installers_id
if [[ ! -f $WATCHDOG_TEST_INSTALLERS/complete ]]; then
  /usr/bin/python3 -m venv --clear "$WATCHDOG_TEST_INSTALLERS/python"
  "$WATCHDOG_TEST_INSTALLERS/python/bin/pip" install --quiet "${python_tools[@]}"
  "$WATCHDOG_TEST_INSTALLERS/python/bin/pip" download --quiet --dest "$WATCHDOG_TEST_INSTALLERS/wheels" "${python_backends[@]}"
  npm install --prefix "$WATCHDOG_TEST_INSTALLERS" --ignore-scripts --no-audit --no-fund "${node_tools[@]}"
  touch "$WATCHDOG_TEST_INSTALLERS/complete"
fi
