name: maintenance
run-name: maintenance (${{ inputs.task }})

on:
  workflow_dispatch:
    inputs:
      task:
        description: What to do
        type: choice
        options: [doctor, trial, requeue, adopt, audit, restart-monthly]
        default: doctor
      code:
        description: "requeue, audit: only this GR"
        type: string
      department:
        description: "requeue, audit: only this department"
        type: string
      state:
        description: "requeue: only this state, as in DOWNLOAD_FAILED"
        type: string
      error:
        description: "requeue: only records with this text in an error"
        type: string
      time-budget:
        description: How long the job may work
        type: choice
        options: [5h, 1h, 10m]
        default: 5h

permissions: {}

concurrency:
  # doctor only reads, so it need not wait. A trial commits to the dataset.
  group: ${{ inputs.task == 'doctor' && 'doctor' || 'ledger' }}
  queue: max

jobs:
  doctor:
    name: doctor
    if: inputs.task == 'doctor' || inputs.task == 'trial'
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: main
          persist-credentials: false
      - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
      - name: Check the settings and each service
        env:
          PYTHON: "3.11"
          TRIAL: ${{ inputs.task == 'trial' && '--trial' || '' }}
          GR_PORTAL_URL: ${{ vars.GR_PORTAL_URL }}
          GR_HF_REPO: ${{ vars.GR_HF_REPO }}
          GR_FRONT_LIST_ONLY: ${{ vars.GR_FRONT_LIST_ONLY }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          IA_ACCESS_KEY: ${{ secrets.IA_ACCESS_KEY }}
          IA_SECRET_KEY: ${{ secrets.IA_SECRET_KEY }}
          EDGAR_CONTACT: ${{ secrets.EDGAR_CONTACT }}
          GOVINFO_API_KEY: ${{ secrets.GOVINFO_API_KEY }}
          CONGRESS_API_KEY: ${{ secrets.CONGRESS_API_KEY }}
          COURTLISTENER_TOKEN: ${{ secrets.COURTLISTENER_TOKEN }}
          OPENSTATES_API_KEY: ${{ secrets.OPENSTATES_API_KEY }}
        run: exec make doctor ARGS="$TRIAL"
      - name: Keep the logs of what failed
        if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: doctor-${{ github.run_attempt }}
          path: import/logs/
          if-no-files-found: ignore
          retention-days: 30

  maintenance:
    if: inputs.task != 'doctor' && inputs.task != 'trial'
    permissions:
      contents: write # to push the ledger
      actions: write # to fetch and delete the files that a job handed over
    # actionlint does not know the newer `$/` yet.
    uses: ./.github/workflows/pipeline.yml # zizmor: ignore[self-repository]
    with:
      mode: ${{ inputs.task == 'restart-monthly' && 'monthly' || inputs.task }}
      restart: ${{ inputs.task == 'restart-monthly' }}
      time-budget: ${{ inputs.time-budget }}
      code: ${{ inputs.code }}
      department: ${{ inputs.department }}
      state: ${{ inputs.state }}
      error: ${{ inputs.error }}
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
