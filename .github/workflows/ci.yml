name: CI

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    # Debian, for its Chromium and Firefox packages; this image adds Node.js.
    container: node:26-bookworm
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - run: git config --global --add safe.directory '*'
      - run: apt-get update -qq && apt-get install -y -qq python3-venv
      - run: bash .ci/run
