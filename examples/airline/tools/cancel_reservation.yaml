# This airline's rules stop the clock at 15:00 on 15 May 2024. With a running one, compare with `today`.
name: cancel_reservation
policy:
  rules:
    - name: not-flown
      check: >-
        [calls.filter(c, type(c.result) == map && has(c.result.reservation_id)
                         && c.result.reservation_id == args.reservation_id).last().result]
        .all(booking, booking.flights.all(leg, leg.date >= "2024-05-15"))
      message: Look the reservation up first. Once a leg has been flown, hand the customer over to a person.

    # No tool shows that the airline called a flight off, so the customer's word has to do.
    - name: refundable
      check: >-
        [calls.filter(c, type(c.result) == map && has(c.result.reservation_id)
                         && c.result.reservation_id == args.reservation_id).last().result]
        .all(booking, booking.cabin == "business" || booking.insurance == "yes"
          || timestamp("2024-05-15T15:00:00") - timestamp(booking.created_at) <= duration("24h")
          || messages.exists(m, m.role == "user"
               && m.text.matches(r"(?i)airline (has |had )?cancell?ed|flight (was|got|has been) cancell?ed")))
      message: >-
        Look the reservation up first. After its first day, an uninsured trip below business class
        can be cancelled only if the airline called a flight off.
