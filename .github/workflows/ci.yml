name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  CARGO_INCREMENTAL: 0

jobs:
  check:
    name: ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-latest
            tests: --tests
          - os: macos-latest
            tests: --tests
          # The integration tests' checks and stand-ins are shell scripts.
          - os: windows-latest
            tests: --lib
    steps:
      - name: Keep the fixtures' line endings
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
      - name: Install the oldest supported Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
          rustup default 1.95
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked --no-fail-fast ${{ matrix.tests }}
      - run: cargo run --locked -- demo

  real-cli:
    name: Claude Code on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 75
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - name: Install the oldest supported Rust
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      # The model is scripted, so this needs no account and no secret.
      - run: bash .github/real-cli.sh
