name: send_certificate
policy:
  rules:
    - name: ceiling
      check: "!has(args.amount) || args.amount <= 500"  # the request's schema requires it
      on_fail: deny
      message: No certificate is worth more than 500 dollars.

    - name: owed
      check: >-
        calls.filter(c, type(c.result) == map && has(c.result.reservation_id) && c.result.user_id == args.user_id)
        .map(c, c.result)
        .exists(booking, args.amount in [50 * size(booking.passengers), 100 * size(booking.passengers)]
          && (booking.insurance == "yes" || booking.cabin == "business"
              || calls.exists(c, c.name == "get_user_details" && type(c.result) == map
                                 && c.args.user_id == args.user_id && c.result.membership in ["silver", "gold"])))
      field: amount
      message: >-
        Look the customer and the reservation up first. Only silver and gold members, insured trips and business class
        are compensated: 100 a traveller for a cancelled flight, and 50 for a delay.
