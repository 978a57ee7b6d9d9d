name: daily

on:
  schedule:
    - cron: "47 15 * * *" # 21:17 in India, after office hours
  workflow_dispatch:
    inputs:
      time-budget:
        description: How long each job may work
        type: choice
        options: [5h, 1h, 10m]
        default: 5h

permissions: {}

concurrency:
  group: ledger # the workflows that write take turns
  queue: max

jobs:
  daily:
    if: github.event_name != 'schedule' || vars.GR_ENABLED == 'true'
    permissions:
      contents: write # to push the ledger
      actions: write # to fetch and delete the files that a job handed over
    # actionlint does not know the newer `$/` yet.
    uses: ./.github/workflows/pipeline.yml # zizmor: ignore[self-repository]
    with:
      mode: daily
      time-budget: ${{ inputs.time-budget || '5h' }}
    secrets:
      HF_TOKEN: ${{ secrets.HF_TOKEN }}
      IA_ACCESS_KEY: ${{ secrets.IA_ACCESS_KEY }}
      IA_SECRET_KEY: ${{ secrets.IA_SECRET_KEY }}
      PREFECT_API_URL: ${{ secrets.PREFECT_API_URL }}
      PREFECT_API_KEY: ${{ secrets.PREFECT_API_KEY }}
      EDGAR_CONTACT: ${{ secrets.EDGAR_CONTACT }}
      GOVINFO_API_KEY: ${{ secrets.GOVINFO_API_KEY }}
      CONGRESS_API_KEY: ${{ secrets.CONGRESS_API_KEY }}
      COURTLISTENER_TOKEN: ${{ secrets.COURTLISTENER_TOKEN }}
      OPENSTATES_API_KEY: ${{ secrets.OPENSTATES_API_KEY }}

  check:
    name: check
    needs: daily
    if: ${{ !cancelled() && needs.daily.result != 'skipped' }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
    env:
      PYTHON: "3.11"
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: main
          persist-credentials: false
      - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
      - name: Fail if the archive has gone quiet
        id: status
        env:
          GR_HF_REPO: ${{ vars.GR_HF_REPO }}
          GR_FRONT_LIST_ONLY: ${{ vars.GR_FRONT_LIST_ONLY }}
        run: exec make status ARGS=--check
      - name: Tell the monitor how all the jobs ended
        if: ${{ !cancelled() }}
        env:
          GR_HEARTBEAT_URL: ${{ secrets.GR_HEARTBEAT_URL }}
          FAILED: ${{ (needs.daily.result != 'success' || steps.status.outcome != 'success') && '--failed' || '' }}
        run: exec make heartbeat ARGS="$FAILED"
