name: weekly

on:
  schedule:
    - cron: "23 19 * * 6" # Sunday, 00:53 in India
  workflow_dispatch:
    inputs:
      time-budget:
        description: How long each job may work
        type: choice
        options: [5h, 1h, 10m]
        default: 5h

permissions: {}

concurrency:
  group: ledger # daily, weekly and monthly take turns
  queue: max

jobs:
  weekly:
    if: github.event_name != 'schedule' || vars.GR_ENABLED == 'true'
    permissions:
      contents: write # to push the ledger
    # actionlint does not know the newer `$/` yet.
    uses: ./.github/workflows/pipeline.yml # zizmor: ignore[self-repository]
    with:
      mode: weekly
      time-budget: ${{ inputs.time-budget || '5h' }}
    secrets:
      HF_TOKEN: ${{ secrets.HF_TOKEN }}
      IA_ACCESS_KEY: ${{ secrets.IA_ACCESS_KEY }}
      IA_SECRET_KEY: ${{ secrets.IA_SECRET_KEY }}
      PREFECT_API_URL: ${{ secrets.PREFECT_API_URL }}
      PREFECT_API_KEY: ${{ secrets.PREFECT_API_KEY }}

  audit:
    name: audit
    needs: weekly
    if: ${{ !cancelled() && needs.weekly.result != 'skipped' }}
    runs-on: ubuntu-latest
    timeout-minutes: 360
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: main
          persist-credentials: false
      - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
      - name: Compare a slice of the ledger with the services
        env:
          PYTHON: "3.11"
          GR_HF_REPO: ${{ vars.GR_HF_REPO }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
        run: exec make audit ARGS="--remote --slice auto"
