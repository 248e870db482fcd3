# Tests every change. From main, it also builds the book and publishes it.
name: book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: book-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run

  smoke:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install .
      - name: Run the installed package from an empty folder
        working-directory: ${{ runner.temp }}
        run: |
          oodlib claims
          oodlib init class --student
          oodlib run protection_metrics --device cpu
          oodlib reproduce --only abbasi-figure1 --device cpu

  build:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install -e ".[test]"
      - run: oodlib build --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - name: Read every page in a browser
        run: python -m pytest tests/book/test_pages.py
        env:
          OODLIB_SITE: _build/book
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _build/book
      - uses: actions/upload-artifact@v4
        with:
          name: notebooks
          path: _build/book/_sources/notebooks

  deploy:
    if: github.ref == 'refs/heads/main' && github.event_name != 'pull_request'
    needs: [test, build]
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: notebooks
          path: ${{ runner.temp }}/notebooks
      - name: Replace the branch that the "Open in Colab" links read
        run: |
          git switch --orphan colab
          cp "$RUNNER_TEMP"/notebooks/*.ipynb .
          git add -- *.ipynb
          git -c user.name="github-actions[bot]" \
            -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
            commit -m "Notebooks of $GITHUB_SHA"
          git push --force origin colab
