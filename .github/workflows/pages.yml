# Publishes the catalogue. It needs the variable GR_PAGES=true, and Pages set to deploy from GitHub Actions.
name: pages

on:
  # Not workflow_run: GitHub lets a run with that trigger read the cache, but not save it.
  schedule:
    - cron: "17 19 * * *" # 00:47 in India, three and a half hours after daily starts
  workflow_dispatch:

permissions: {}

concurrency:
  group: pages

jobs:
  build:
    name: build
    if: vars.GR_PAGES == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 60 # without the cache, every text is fetched and indexed
    permissions:
      contents: read
      pages: read # to learn the site's address
    env:
      PYTHON: "3.11"
      GR_HF_REPO: ${{ vars.GR_HF_REPO }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: main
          persist-credentials: false
      - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
        with:
          enable-cache: false
      - id: pages
        uses: actions/configure-pages@45bfe0192ca1faeb007ade9deae92b16b8254a0d # v6.0.0
      - name: Keep the texts and the index between runs
        uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: |
            LFS/text
            ~/.cache/gr-pipeline
          key: pages-${{ github.run_id }}-${{ github.run_attempt }} # an entry cannot be changed
          restore-keys: pages-
      - name: Fetch the new texts
        if: vars.GR_HF_REPO != ''
        continue-on-error: true # new GRs must appear all the same; the build warns of the texts that it lacks
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
        run: exec make download ARGS="--texts --time-budget 30m"
      - name: Build the catalogue
        env:
          GR_SITE_URL: ${{ steps.pages.outputs.base_url }}
          GR_SITE_MAX_MB: ${{ vars.GR_SITE_MAX_MB }}
        run: exec make site
      - uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          path: export/site

  deploy:
    name: deploy
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      pages: write # to publish the site
      id-token: write # to show Pages which workflow built it
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
