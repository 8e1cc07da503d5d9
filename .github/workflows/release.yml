# Builds the sdist, wheels and binaries, and tries each on its own system. A tag also gets a draft
# release with those files. Nothing is published to a package registry.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: scripts/dist wheel "$TARGET"
      - run: scripts/dist binary "$TARGET"
      - if: matrix.target == 'x86_64-unknown-linux-gnu'
        run: scripts/dist sdist
      - name: Try the wheel and the binary
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install dist/*.whl
          scripts/try-installed "$RUNNER_TEMP/venv/bin/envpull"
          tar -xf "dist/envpull-$TARGET.tar.gz" -C "$RUNNER_TEMP"
          scripts/try-installed "$RUNNER_TEMP/envpull"
      - name: Try them on glibc 2.28
        if: runner.os == 'Linux'
        run: |
          docker run --rm --volume "$PWD:/work:ro" --env TARGET almalinux:8 bash -ec '
            dnf install --assumeyes --quiet gcc make python3.11 tar
            python3.11 -m venv /opt/venv
            /opt/venv/bin/pip install /work/dist/*.whl
            /work/scripts/try-installed /opt/venv/bin/envpull
            tar -xf "/work/dist/envpull-$TARGET.tar.gz" -C /opt
            PATH="$PATH:/opt/venv/bin" /work/scripts/try-installed /opt/envpull'
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
