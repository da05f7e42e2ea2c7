name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # Debian, whose Chromium, Firefox ESR and WebKitGTK are the browsers that the docs name.
    container:
      image: python:3.11-bookworm
      options: --shm-size=2g
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      # The container's root does not own the checkout, or the home folder that it is given.
      - run: |
          export HOME=/root
          git config --global --add safe.directory '*'
          .ci/run
