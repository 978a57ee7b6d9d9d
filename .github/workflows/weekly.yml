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
  group: ledger # the workflows that write take turns
  queue: max

jobs:
  weekly:
    if: github.event_name != 'schedule' || vars.GR_ENABLED == 'true'
    permissions:
      contents: write # to push the ledger
      actions: write # to fetch and delete the files that a job handed over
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
      EDGAR_CONTACT: ${{ secrets.EDGAR_CONTACT }}
