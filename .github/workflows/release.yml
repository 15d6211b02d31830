name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  INSTALL_DIST: cargo install --locked cargo-dist@0.34.0

jobs:
  archive:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.os }}
    # With no image, the job runs on the runner itself.
    container:
      image: ${{ matrix.container }}
      options: --init
    timeout-minutes: 60
    strategy:
      matrix:
        # Each is built on its own system, so that its demo can be run. A Linux binary needs the C library
        # that it was built with, or a later one. So those are built in a container that has glibc 2.35.
        include:
          - { os: ubuntu-24.04, container: "ubuntu:22.04", target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, container: "ubuntu:22.04", target: aarch64-unknown-linux-gnu }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - name: Install what a runner has and the container lacks
        if: matrix.container
        run: |
          apt-get update --quiet=2
          apt-get install --yes --quiet=2 --no-install-recommends build-essential ca-certificates curl git pkg-config
          curl --proto =https --fail --silent --show-error https://sh.rustup.rs | sh -s -- -y --profile minimal
          echo "$HOME/.cargo/bin" >>"$GITHUB_PATH"
      - uses: actions/checkout@v6
      - name: See that the tag is the version in Cargo.toml
        run: grep --quiet "^version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: $INSTALL_DIST
      - run: bash .github/release.sh archive "$TARGET"
      - run: target/"$TARGET"/dist/claude-watchdog demo
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: |
            target/distrib/*.tar.gz*
            target/distrib/*.zip*
            target/distrib/*-dist-manifest.json

  draft:
    needs: archive
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
      - run: $INSTALL_DIST
      - uses: actions/download-artifact@v7
        with:
          path: target/distrib
          merge-multiple: true
      - run: bash .github/release.sh installers "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - name: Attach it all to a draft, for a person to publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes \
            target/distrib/claude-watchdog-*.* target/distrib/sha256.sum
