# Builds your edition of the book, and publishes it.
# First set the repository's Settings > Pages > Source to "GitHub Actions".
name: book

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: write
  pages: write
  id-token: write

concurrency: book

jobs:
  publish:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      # pip would take torch's CUDA build: several GB, which can fill a runner's disk.
      - run: |
          python -m pip install uv
          uv pip install --system --no-cache --torch-backend cpu .
      - run: oodlib build --out "$RUNNER_TEMP/book" --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - uses: actions/upload-pages-artifact@v5
        with:
          path: ${{ runner.temp }}/book
      - id: pages
        uses: actions/deploy-pages@v5
      - name: Replace the branch that the "Open in Colab" links read
        run: |
          git switch --orphan colab
          cp "$RUNNER_TEMP"/book/_sources/notebooks/*.ipynb .
          git add -- *.ipynb
          git -c user.name="github-actions[bot]" \
            -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
            commit -m "Notebooks of $GITHUB_SHA"
          git push --force origin colab
