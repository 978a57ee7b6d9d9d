# Publishes the catalogue. It needs the variable GR_PAGES=true, and Pages set to deploy from GitHub Actions.
name: pages

on:
  # It builds main, and takes nothing from the run that it follows. A partial run has saved work too.
  workflow_run: # zizmor: ignore[dangerous-triggers]
    workflows: [daily]
    types: [completed]
    branches: [main]
  workflow_dispatch:

permissions: {}

concurrency:
  group: pages

jobs:
  build:
    name: build
    if: vars.GR_PAGES == 'true' && github.event.workflow_run.conclusion != 'skipped'
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: main
          persist-credentials: false
      - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
        with:
          enable-cache: false
      - name: Build the catalogue
        env:
          PYTHON: "3.11"
          GR_HF_REPO: ${{ vars.GR_HF_REPO }}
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
