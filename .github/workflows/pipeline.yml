# Every job that writes to the archive. The first defines the steps that the others repeat.
name: pipeline

on:
  workflow_call:
    inputs:
      mode:
        description: daily, weekly, monthly, backfill, audit, adopt or requeue
        type: string
        required: true
      time-budget:
        description: When each job stops by itself, to commit and sync before GitHub's limit of 6 hours
        type: string
        required: true
      if-due:
        description: Do nothing if this month's crawl is complete
        type: boolean
        default: false
      restart:
        description: Begin the monthly crawl again
        type: boolean
        default: false
      code:
        description: For audit and requeue
        type: string
        default: ""
      department:
        description: For audit and requeue
        type: string
        default: ""
      state:
        description: For requeue
        type: string
        default: ""
      error:
        description: For requeue
        type: string
        default: ""
    secrets:
      HF_TOKEN:
        required: false
      IA_ACCESS_KEY:
        required: false
      IA_SECRET_KEY:
        required: false
      PREFECT_API_URL:
        required: false
      PREFECT_API_KEY:
        required: false
      # Of the other sources. Only a crawl needs a key; every step that may fetch a file needs the contact.
      EDGAR_CONTACT:
        required: false
      GOVINFO_API_KEY:
        required: false
      CONGRESS_API_KEY:
        required: false
      COURTLISTENER_TOKEN:
        required: false
      OPENSTATES_API_KEY:
        required: false

permissions: {}

env:
  PYTHON: "3.11"
  MODE: ${{ inputs.mode }}
  TIME_BUDGET: ${{ inputs.time-budget }}
  IF_DUE: ${{ inputs.if-due && '--if-due' || '' }}
  RESTART: ${{ inputs.restart && '--restart' || '' }}
  GR_PORTAL_URL: ${{ vars.GR_PORTAL_URL }}
  GR_HF_REPO: ${{ vars.GR_HF_REPO }}
  GR_FRONT_LIST_ONLY: ${{ vars.GR_FRONT_LIST_ONLY }}
  GR_MAX_DOWNLOAD_MB: ${{ vars.GR_MAX_DOWNLOAD_MB || '8000' }} # a runner has 14 GB of disk

jobs:
  gr-site:
    name: gr-site
    if: inputs.mode == 'daily' || inputs.mode == 'weekly' || inputs.mode == 'monthly'
    runs-on: ubuntu-latest
    timeout-minutes: 360
    permissions:
      contents: write # to push the ledger
      actions: write # to fetch and delete the files that a job handed over
    steps:
      - &checkout
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: main # not the commit that started the run, which lacks the earlier jobs' work
          persist-credentials: true
      - &uv
        uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
      - &install
        name: Install
        id: install
        run: exec make setup # without exec, the signal of a cancel would not reach the program
      - &take-over
        name: Take over the files that earlier jobs could not sync
        timeout-minutes: 15
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: exec make take-over
      - &tesseract
        name: Install Tesseract
        if: ${{ !cancelled() && inputs.mode != 'monthly' }}
        continue-on-error: true # without it, pages that need OCR wait for a later run
        timeout-minutes: 3
        run: exec make tesseract
      - name: Crawl and download
        if: &installed ${{ !cancelled() && steps.install.outcome == 'success' }} # even if nothing was taken over
        timeout-minutes: 310
        env:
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
        run: exec make job-gr-site ARGS="--mode $MODE --time-budget $TIME_BUDGET $IF_DUE $RESTART"
      - name: Export
        if: ${{ !cancelled() && inputs.mode == 'monthly' }}
        run: exec make export
      - &commit
        name: Validate, commit and push
        id: commit
        if: always()
        run: exec make commit-push
      - &sync
        name: Sync to Hugging Face
        id: sync
        if: always() && steps.commit.outcome == 'success'
        env: &token
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
        run: exec make sync-hf ARGS="--time-budget 30m"
      - &sync-without-ledger
        name: Sync without the ledger that main lacks
        id: sync-files
        if: always() && steps.commit.outcome != 'success'
        env: *token
        run: exec make sync-hf ARGS="--time-budget 30m --no-ledger"
      - &hand-over
        name: Gather the files that no holder has
        if: always()
        env:
          GITHUB_TOKEN: ${{ github.token }}
          SYNCED: ${{ (steps.sync.outcome == 'success' || steps.sync-files.outcome == 'success') && '--synced' || '' }}
        run: exec make hand-over ARGS="$SYNCED"
      - &keep-files
        name: Keep those files for the next job
        if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: hand-over-${{ github.job }}-${{ github.run_attempt }}
          path: import/logs/hand-over/
          if-no-files-found: ignore # as after every sync that worked
          compression-level: 0 # PDFs gain nothing from it
          retention-days: 90
      - &keep-unsynced
        name: Keep the ledger and the logs that were not synced
        if: always() && steps.sync.outcome != 'success'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: unsynced-${{ github.job }}-${{ github.run_attempt }}
          path: |
            import/grinfo/
            import/documents/
            LFS/runs/
          retention-days: 30
      - &keep-evidence
        name: Keep what the services answered when something failed
        if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: evidence-${{ github.job }}-${{ github.run_attempt }}
          path: import/logs/evidence/
          if-no-files-found: ignore # as when every request worked
          retention-days: 30
      - &keep-history
        name: Keep Prefect's database
        if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: prefect-${{ github.job }}-${{ github.run_attempt }}
          path: .prefect/prefect.db*
          include-hidden-files: true
          if-no-files-found: ignore # a job that reported to a server has none
          retention-days: 30

  wayback:
    name: wayback
    needs: gr-site
    if: ${{ !cancelled() && (inputs.mode == 'daily' || inputs.mode == 'weekly') }}
    runs-on: ubuntu-latest
    timeout-minutes: 360
    permissions:
      contents: write # to push the ledger
      actions: write # to fetch and delete the files that a job handed over
    steps:
      - *checkout
      - *uv
      - *install
      - *take-over
      - name: Capture on Wayback
        if: *installed
        timeout-minutes: 310
        env: &keys
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          IA_ACCESS_KEY: ${{ secrets.IA_ACCESS_KEY }}
          IA_SECRET_KEY: ${{ secrets.IA_SECRET_KEY }}
          PREFECT_API_URL: ${{ secrets.PREFECT_API_URL }}
          PREFECT_API_KEY: ${{ secrets.PREFECT_API_KEY }}
          EDGAR_CONTACT: ${{ secrets.EDGAR_CONTACT }}
        run: exec make job-wayback ARGS="--mode $MODE --time-budget $TIME_BUDGET"
      - *commit
      - *sync
      - *sync-without-ledger
      - *hand-over
      - *keep-files
      - *keep-unsynced
      - *keep-evidence
      - *keep-history

  archive:
    name: archive
    needs: wayback
    if: ${{ !cancelled() && (inputs.mode == 'daily' || inputs.mode == 'weekly') }}
    runs-on: ubuntu-latest
    timeout-minutes: 360
    permissions:
      contents: write # to push the ledger
      actions: write # to fetch and delete the files that a job handed over
    steps:
      - *checkout
      - *uv
      - *install
      - *take-over
      - name: Upload to archive.org
        if: *installed
        timeout-minutes: 310
        env: *keys
        run: exec make job-archive ARGS="--mode $MODE --time-budget $TIME_BUDGET"
      - name: Export
        if: ${{ !cancelled() }}
        run: exec make export
      - *commit
      - *sync
      - *sync-without-ledger
      - *hand-over
      - *keep-files
      - *keep-unsynced
      - *keep-evidence
      - *keep-history

  audit:
    name: audit
    needs: archive
    if: ${{ !cancelled() && (inputs.mode == 'weekly' || inputs.mode == 'audit') }}
    runs-on: ubuntu-latest
    timeout-minutes: 360
    permissions:
      contents: write # to push the ledger
      actions: write # to fetch and delete the files that a job handed over
    steps:
      - *checkout
      - *uv
      - *install
      - *take-over
      # Typed text goes straight to the program, because make would expand it.
      - name: Verify the copies, and queue what is missing
        if: *installed
        timeout-minutes: 310
        env:
          CODE: ${{ inputs.code }}
          DEPARTMENT: ${{ inputs.department }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          IA_ACCESS_KEY: ${{ secrets.IA_ACCESS_KEY }}
          IA_SECRET_KEY: ${{ secrets.IA_SECRET_KEY }}
          EDGAR_CONTACT: ${{ secrets.EDGAR_CONTACT }}
        run: >-
          exec "${VENV:-.venv}/bin/gr-pipeline" audit --remote --repair --time-budget "$TIME_BUDGET"
          ${CODE:+"--code=$CODE"} ${DEPARTMENT:+"--department=$DEPARTMENT"}
      - *commit
      - *sync
      - *sync-without-ledger
      - *hand-over
      - *keep-files
      - *keep-unsynced
      - *keep-evidence

  backfill:
    name: backfill
    if: inputs.mode == 'backfill'
    env:
      GR_MAX_DOWNLOAD_MB: "" # no cap: it removes each batch once the dataset holds it
    runs-on: ${{ vars.GR_BACKFILL_RUNNER || 'ubuntu-latest' }}
    timeout-minutes: 360
    permissions:
      contents: write # to push the ledger
      actions: write # to fetch and delete the files that a job handed over
    steps:
      - *checkout
      - *uv
      - *install
      - *take-over
      - *tesseract
      - name: Fetch, capture, link and verify
        if: *installed
        timeout-minutes: 310
        env: *keys
        run: exec make backfill ARGS="--time-budget $TIME_BUDGET"
      - *commit
      - *sync
      - *sync-without-ledger
      - *hand-over
      - *keep-files
      - *keep-unsynced
      - *keep-evidence
      - *keep-history

  mend:
    name: mend
    if: inputs.mode == 'adopt' || inputs.mode == 'requeue'
    runs-on: ubuntu-latest
    timeout-minutes: 360
    permissions:
      contents: write # to push the ledger
      actions: write # to fetch and delete the files that a job handed over
    steps:
      - *checkout
      - *uv
      - *install
      - *take-over
      - name: Record the captures and items that exist
        if: ${{ !cancelled() && inputs.mode == 'adopt' }}
        timeout-minutes: 310
        env: # without them, archive.org's search may answer another query
          IA_ACCESS_KEY: ${{ secrets.IA_ACCESS_KEY }}
          IA_SECRET_KEY: ${{ secrets.IA_SECRET_KEY }}
        run: exec make adopt ARGS="--time-budget $TIME_BUDGET"
      - name: Give records their attempts back
        if: ${{ !cancelled() && inputs.mode == 'requeue' }}
        timeout-minutes: 310
        env:
          CODE: ${{ inputs.code }}
          DEPARTMENT: ${{ inputs.department }}
          STATE: ${{ inputs.state }}
          ERROR: ${{ inputs.error }}
        run: >-
          exec "${VENV:-.venv}/bin/gr-pipeline" requeue ${CODE:+"--code=$CODE"}
          ${DEPARTMENT:+"--department=$DEPARTMENT"} ${STATE:+"--state=$STATE"} ${ERROR:+"--error=$ERROR"}
      - *commit
      - *sync
      - *sync-without-ledger
      - *hand-over
      - *keep-files
      - *keep-unsynced
      - *keep-evidence
