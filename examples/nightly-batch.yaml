# Bills every account each night, with a concurrency of ten and a rate limit, and continues after a failed account.
#
#   wend run examples/nightly-batch.yaml --plugins plugins
#
# On a server, its schedule starts it. The `flaky` steps are stubs for a billing service.
name: nightly-batch
schedules:
  nightly-billing: {cron: "30 2 * * *", zone: Europe/Berlin, overlap: skip, catch-up: latest}
vars:
  # A catch-up run after downtime bills the day of its scheduled time.
  day: ${(instance.scheduled_at or now()) | zone('Europe/Berlin') | minus('1d') | date}
do:
  - retry:
      attempts: 8
      delay: 100ms
      do: {id: list, flaky: {rate: 0.1, value: "${range(1001, 1041)}"}}
    as: accounts

  - for-each:
      in: ${accounts}
      item: account
      concurrency: 10
      rate: 50/s
      on-fault: collect
      do:
        retry:
          delay: 100ms
          do:
            timeout:
              after: 30s
              do: {id: bill, flaky: {rate: 0.1, value: {account: "${account}", day: "${day}"}}}
    as: results

  - set:
      failed: ${accounts | zip(results) | rejectattr('1.ok') | map('first')}
  - if:
      test: ${failed != []}
      then:
        log: {level: warn, message: "not billed for ${day}: ${failed | join(', ')}"}
output:
  day: ${day}
  billed: ${accounts | length - failed | length}
  failed: ${failed}
