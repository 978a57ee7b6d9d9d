# `make deploy` registers these with the server that PREFECT_API_URL names. See docs/prefect.md.
#
# The schedules are inactive because GitHub Actions is the usual writer, and an archive has only one.
# A limit applies to its own deployment; the ledger's lock keeps different ones apart.
name: gr-pipeline

deployments:
  - name: daily
    entrypoint: flows.daily.daily
    work_pool: &pool {name: gr-pipeline}
    concurrency_limit: &one-at-a-time {limit: 1, collision_strategy: CANCEL_NEW}
    schedules:
      - {slug: daily, cron: "17 2 * * *", timezone: Asia/Kolkata, active: false}

  - name: weekly
    entrypoint: flows.weekly.weekly
    work_pool: *pool
    concurrency_limit: *one-at-a-time
    schedules:
      - {slug: weekly, cron: "17 8 * * 0", timezone: Asia/Kolkata, active: false}

  # A crawl can outlast one time budget, so it gets seven days. Once it is complete, the rest do nothing.
  - name: monthly
    entrypoint: flows.monthly.monthly
    parameters: {if_due: true}
    work_pool: *pool
    concurrency_limit: *one-at-a-time
    schedules:
      - {slug: monthly, cron: "17 14 1-7 * *", timezone: Asia/Kolkata, active: false}

  - name: backfill
    entrypoint: flows.backfill.backfill
    work_pool: *pool
    concurrency_limit: *one-at-a-time
    schedules:
      - {slug: backfill, cron: "17 20 * * *", timezone: Asia/Kolkata, active: false}
