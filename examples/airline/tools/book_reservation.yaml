# `[x].all(name, …)` gives x a name.
name: book_reservation
policy:
  rules:
    - name: party-size
      check: size(args.passengers) <= 5
      field: passengers
      message: One booking takes five travellers or fewer.

    - name: payment-mix
      check: >-
        size(args.payment_methods.filter(p, p.payment_id.startsWith("certificate"))) <= 1
        && size(args.payment_methods.filter(p, p.payment_id.startsWith("credit_card"))) <= 1
        && size(args.payment_methods.filter(p, p.payment_id.startsWith("gift_card"))) <= 3
      field: payment_methods
      message: Pay with no more than one certificate, one credit card and three gift cards.

    - name: own-funds
      check: >-
        [calls.filter(c, c.name == "get_user_details" && type(c.result) == map && c.args.user_id == args.user_id)
              .last().result.payment_methods]
        .all(wallet, args.payment_methods.all(p,
          p.payment_id in wallet && (!has(wallet[p.payment_id].amount) || p.amount <= wallet[p.payment_id].amount)))
      field: payment_methods
      message: Look the customer up first. Each way to pay has to be on their account, with enough left on it.

    - name: certificate-once
      check: >-
        args.payment_methods.all(p, !p.payment_id.startsWith("certificate")
          || !calls.exists(c, c.name == "book_reservation" && type(c.result) != string
                              && c.args.payment_methods.exists(used, used.payment_id == p.payment_id)))
      field: payment_methods
      message: An earlier booking used this certificate up.

    - name: paid-bags
      check: >-
        [calls.filter(c, c.name == "get_user_details" && type(c.result) == map && c.args.user_id == args.user_id)
              .last().result.membership]
        .map(tier, size(args.passengers) * {
          "regular": {"basic_economy": 0, "economy": 1, "business": 2},
          "silver": {"basic_economy": 1, "economy": 2, "business": 3},
          "gold": {"basic_economy": 2, "economy": 3, "business": 3}}[tier][args.cabin])
        .all(free, args.nonfree_baggages == (args.total_baggages > free ? args.total_baggages - free : 0))
      field: nonfree_baggages
      message: Charge for exactly the bags beyond the allowance, which depends on the customer's tier and the cabin.

    # `offers` has, for each leg, what searches showed of it. A leg that none showed has no known seats or fare.
    - name: seats-left
      check: >-
        args.flights.map(leg, calls
          .filter(c, c.name.startsWith("search_") && type(c.result) == list)
          .map(c, c.result.flatten().filter(f,
            f.flight_number == leg.flight_number && (has(f.date) ? f.date : c.args.date) == leg.date))
          .flatten())
        .all(offers, size(offers) == 0 || offers.last().available_seats[args.cabin] >= size(args.passengers))
      message: One of these flights has too few seats left in this cabin.

    - name: exact-total
      check: >-
        [args.flights.map(leg, calls
          .filter(c, c.name.startsWith("search_") && type(c.result) == list)
          .map(c, c.result.flatten().filter(f,
            f.flight_number == leg.flight_number && (has(f.date) ? f.date : c.args.date) == leg.date))
          .flatten())]
        .all(legs, legs.exists(offers, size(offers) == 0)
          || args.payment_methods.map(p, p.amount).sum() == 50 * args.nonfree_baggages + size(args.passengers)
             * (legs.map(offers, offers.last().prices[args.cabin]).sum() + (args.insurance == "yes" ? 30 : 0)))
      field: payment_methods
      message: >-
        The payments must add up to the price: every leg's fare for each traveller, 30 each for insurance,
        and 50 for each paid bag. Work it out again, and tell the customer if it differs from what they agreed to.
