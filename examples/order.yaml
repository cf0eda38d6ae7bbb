# An order as a saga. On a permanent fault or a cancellation, the completed steps are undone, newest first.
#
#   wend run examples/order.yaml --plugins plugins --input '{"id": "A1", "amount": 42.5}' --send 'shipped={"tracking": "T1"}'
#   wend run examples/order.yaml --plugins plugins --input '{"id": "A2", "amount": 42.5}' --virtual-time
#
# The `flaky` steps are stubs for unreliable services. Replace them with `http` to call real services.
name: order
inputs:
  id: {type: string}
  amount: {type: number, exclusiveMinimum: 0}
do:
  - saga:
      - retry: &persistently
          attempts: 8
          delay: 100ms
          do:
            id: reserve
            flaky: {rate: 0.1, value: {reservation: "R-${input.id}"}}
        as: stock
        undo:
          - retry:
              <<: *persistently
              do: {id: release, flaky: {rate: 0.1, value: "${stock.reservation}"}}
          - log: released ${stock.reservation}

      # Every attempt has the same idempotency key, so a payment service that deduplicates by key charges once.
      - retry:
          <<: *persistently
          do:
            id: charge
            flaky: {rate: 0.1, value: {receipt: "P-${input.id}", cents: "${(input.amount * 100) | round | int}"}}
        as: payment
        undo:
          - retry:
              <<: *persistently
              do: {id: refund, flaky: {rate: 0.1, value: "${payment.receipt}"}}
          - log: refunded ${payment.receipt}

      - race:
          - wait: {receive: shipped}
          - wait: {delay: 3d}
            do: {throw: {code: order.late, message: "order ${input.id} was not shipped in three days"}}
        as: shipment
output:
  receipt: ${payment.receipt}
  tracking: ${shipment.tracking}
