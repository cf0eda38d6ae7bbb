# Retries a service that fails half of its calls, until a call succeeds.
name: retry
do:
  - retry:
      attempts: 20
      delay: 100ms
      max-delay: 1s
      do:
        - log: attempt ${attempt}
        - flaky: {rate: 0.5, value: "${attempt}"}
    as: attempts
output: {attempts: "${attempts}"}
