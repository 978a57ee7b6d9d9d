name: backfill

on:
  schedule:
    - cron: "37 22 * * *" # 04:07 in India; it ends long before daily starts
  workflow_dispatch:
    inputs:
      time-budget:
        description: How long the job may work
        type: choice
        options: [5h, 1h, 10m]
        default: 5h

permissions: {}

concurrency:
  group: ledger # the workflows that write take turns
  queue: max

jobs:
  backfill:
    if: vars.GR_BACKFILL == 'true'
    permissions:
      contents: write # to push the ledger
      actions: write # to fetch and delete the files that a job handed over
    # actionlint does not know the newer `$/` yet.
    uses: ./.github/workflows/pipeline.yml # zizmor: ignore[self-repository]
    with:
      mode: backfill
      time-budget: ${{ inputs.time-budget || '5h' }}
    secrets:
      HF_TOKEN: ${{ secrets.HF_TOKEN }}
      IA_ACCESS_KEY: ${{ secrets.IA_ACCESS_KEY }}
      IA_SECRET_KEY: ${{ secrets.IA_SECRET_KEY }}
      PREFECT_API_URL: ${{ secrets.PREFECT_API_URL }}
      PREFECT_API_KEY: ${{ secrets.PREFECT_API_KEY }}
      EDGAR_CONTACT: ${{ secrets.EDGAR_CONTACT }}
