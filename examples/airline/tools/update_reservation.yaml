# `booking` is the newest state of the reservation: every tool that reads or changes one returns it.
- name: update_reservation_flights
  policy:
    rules:
      - name: card-only
        check: args.payment_id.startsWith("credit_card") || args.payment_id.startsWith("gift_card")
        field: payment_id
        message: A change is settled with a credit card or a gift card. Ask the customer which.

      - name: basic-keeps-flights
        check: >-
          [calls.filter(c, type(c.result) == map && has(c.result.reservation_id)
                           && c.result.reservation_id == args.reservation_id).last().result]
          .all(booking, booking.cabin != "basic_economy"
            || size(args.flights) == size(booking.flights) && args.flights.all(leg,
                 booking.flights.exists(old, old.flight_number == leg.flight_number && old.date == leg.date)))
        field: flights
        message: Look the reservation up first. In basic economy the cabin may change, but the flights may not.

      # `stops` has, for each leg, what is known of it. A leg that nothing showed proves nothing.
      - name: same-route
        check: >-
          [calls.filter(c, type(c.result) == map && has(c.result.reservation_id)
                           && c.result.reservation_id == args.reservation_id).last().result]
          .all(booking,
            [booking.flights + calls.filter(c, c.name.startsWith("search_") && type(c.result) == list)
                                    .map(c, c.result.flatten()).flatten()]
            .map(known, args.flights.map(leg, known.filter(f, f.flight_number == leg.flight_number)))
            .all(stops, stops.exists(leg, size(leg) == 0)
              || stops.exists(leg, leg[0].origin == booking.origin)
                 && stops.exists(leg, leg[0].destination == booking.destination)
                 && stops.exists(leg, leg[0].destination == booking.origin) == (booking.flight_type == "round_trip")))
        field: flights
        message: >-
          Look the reservation up first. List every leg of the trip, also those that stay.
          Where it starts, where it goes and whether it returns can't change.

- name: update_reservation_baggages
  policy:
    rules:
      - name: no-fewer-bags
        check: >-
          [calls.filter(c, type(c.result) == map && has(c.result.reservation_id)
                           && c.result.reservation_id == args.reservation_id).last().result]
          .all(booking, args.total_baggages >= booking.total_baggages)
        field: total_baggages
        message: Look the reservation up first. The number of bags can only go up.

      # Bags that are paid for stay so, even if an upgrade has raised the allowance since.
      - name: paid-bags
        check: >-
          [calls.filter(c, type(c.result) == map && has(c.result.reservation_id)
                           && c.result.reservation_id == args.reservation_id).last().result]
          .all(booking, calls
            .filter(c, c.name == "get_user_details" && type(c.result) == map && c.args.user_id == booking.user_id)
            .map(c, args.total_baggages - size(booking.passengers) * {
              "regular": {"basic_economy": 0, "economy": 1, "business": 2},
              "silver": {"basic_economy": 1, "economy": 2, "business": 3},
              "gold": {"basic_economy": 2, "economy": 3, "business": 3}}[c.result.membership][booking.cabin])
            .all(extra, args.nonfree_baggages >= extra
              && (args.nonfree_baggages == extra || args.nonfree_baggages <= booking.nonfree_baggages)))
        field: nonfree_baggages
        message: Charge for exactly the bags beyond the allowance, which depends on the customer's tier and the cabin.

- name: update_reservation_passengers
  policy:
    rules:
      - name: same-party-size
        check: >-
          [calls.filter(c, type(c.result) == map && has(c.result.reservation_id)
                           && c.result.reservation_id == args.reservation_id).last().result]
          .all(booking, size(args.passengers) == size(booking.passengers))
        field: passengers
        message: Look the reservation up first. Travellers can be swapped, but not added or taken off.
