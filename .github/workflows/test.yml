name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - run: scripts/lint

  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          # The last is the default. Packages of other years are played on the others.
          python-version: |
            3.9
            3.10
            3.12
            3.13
            3.11
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes fceux libegl1 libgl1-mesa-dri libopengl0 libosmesa6 openssh-server xauth xvfb
      # With CI set, a test fails where a system program or the sandbox is missing, and only this
      # runner has them all.
      - if: matrix.runner == 'ubuntu-24.04'
        run: scripts/test
      - if: matrix.runner != 'ubuntu-24.04'
        run: env -u CI scripts/test
