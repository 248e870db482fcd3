# Builds the book for every change. From main, it also publishes it.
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
  test:  # only Linux holds publishing back; tests.yml reports on the other systems by itself
    if: github.ref == 'refs/heads/main' && github.event_name != 'pull_request'
    uses: ./.github/workflows/tests.yml
    with:
      systems: '["ubuntu-latest"]'

  build:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/install
      - run: oodlib build --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - name: Read every page in a browser
        run: python -m pytest tests/book/test_pages.py
        env:
          OODLIB_SITE: _build/book
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/book
      - uses: actions/upload-artifact@v7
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
        uses: actions/deploy-pages@v5
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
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
