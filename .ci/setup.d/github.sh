# GitHub's published API description, which the GitHub test server is validated against.
export WATCHDOG_TEST_GITHUB_SCHEMA="$CI_TOOLS/openapi/node_modules/@octokit/openapi/generated/api.github.com.json"
if [[ ! -f $WATCHDOG_TEST_GITHUB_SCHEMA ]]; then
    command -v npm >/dev/null || apt_install npm
    npm install --prefix "$CI_TOOLS/openapi" --ignore-scripts --no-audit --no-fund @octokit/openapi@24.0.0
fi
# A test has ssh say which host an alias stands for.
command -v ssh >/dev/null || apt_install openssh-client
