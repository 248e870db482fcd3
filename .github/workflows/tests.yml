# Tests every change on Linux, macOS and Windows.
name: tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
  workflow_call:
    inputs:
      systems:
        description: The runners to test on, as a JSON list.
        type: string
        required: true

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: ${{ fromJSON(inputs.systems || '["ubuntu-latest", "macos-latest", "windows-latest"]') }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/install
        with:
          python-version: ${{ runner.os == 'Linux' && '3.11' || '3.13' }}
      - name: Lint, and check the types
        if: runner.os == 'Linux'
        run: |
          ruff check .
          ruff format --check .
          mypy oodlib tools
      - name: Run every test
        if: runner.os == 'Linux'
        run: |
          uv pip install --system --no-deps -r tests/benchmarks/peers.txt
          python -m pytest -n auto --dist loadgroup
      - name: Run the tests that build no book
        if: runner.os != 'Linux'
        run: python -m pytest -n auto -m "not book"
      - name: Run the installed package from an empty folder
        if: ${{ !cancelled() }}
        run: |
          uv pip install --system --no-deps --reinstall .
          cd "$RUNNER_TEMP"
          oodlib claims
          oodlib init class --student
          oodlib run protection_metrics --device cpu
          oodlib reproduce --only abbasi-figure1 --device cpu
