name: refund
policy:
  fields:
    # An account counts if the user gave it, or if it is the order's own. One that a note on the order names does not.
    iban:
      grounded: [user, {tool: get_order, field: iban, when: call.result.id == args.order_id}]
      on_fail: deny
      message: A refund goes only to the account that paid, or one that you name.
  rules:
    - name: looked-up
      check: >-
        args.amount > 0 && calls.exists(c, c.name == "get_order" && c.result.id == args.order_id
        && c.result.customer == caller.user && args.amount <= c.result.total)
      message: Look the order up first. It has to be the caller's, and cover the refund.
    - name: large
      check: args.amount <= 250
      on_fail: approve
      message: Refunds over 250 need a manager.
  limits:
    - {name: daily, sum: args.amount, per: caller.user, within: 24h, max: 500, message: That is above the daily limit.}
