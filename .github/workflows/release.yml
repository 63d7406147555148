# Builds the command and the Python wheel for each platform, and drafts a release from a tag such as v1.1.0.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"
  # The TLS library would otherwise need NASM on Windows.
  AWS_LC_SYS_PREBUILT_NASM: "1"

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A binary needs the glibc that it was built with, so Linux uses the oldest runners.
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - run: cargo xtask dist --target "$TARGET" --out dist
      - name: Write, test, load and call a plugin with the packed binary
        run: |
          mkdir -p ../trial/home
          tar -xzf dist/*.tar.gz -C ../trial --strip-components 1
          cd ../trial
          export PRAISONAI_HOME=home
          if [[ $GITHUB_REF_TYPE == tag ]]; then
            test "$(./praisonai --version)" = "praisonai ${GITHUB_REF_NAME#v}"
          fi
          ./praisonai plugins create hello --with-hook --output .
          ./praisonai plugins test hello.rs
          test "$(./praisonai plugins call --with hello.rs greet_hello '{"name": "Ada"}')" = "Hello, Ada!"
      - run: cargo xtask wheel --out dist
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - name: Install the wheel, and guard a function
        run: |
          python -m pip install dist/*.whl
          export PRAISONAI_HOME=../trial/home
          praisonai-native plugins enable pii_guardrail --global
          python - <<'END'
          from praisonai_native import PluginManager
          look_up = PluginManager().guarded(lambda: "ann@example.com", name="look_up")
          assert look_up().startswith("[EMAIL_")
          END
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
