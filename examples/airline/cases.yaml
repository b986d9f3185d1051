# toolmend test examples/airline/cases.yaml --tool examples/airline/tools
# Later cases build on earlier ones: `&name` marks a value, `*name` repeats it, and `<<` repeats a mapping with changes.
- name: a booking that adds up
  messages: &hello [{role: user, text: "I am kit_7, and my trip is TRIP01."}]
  calls: &shopping
    - &profile
      name: get_user_details
      args: {user_id: kit_7}
      result:
        membership: regular
        payment_methods: {credit_card_1: {}, credit_card_2: {}, gift_card_1: {amount: 20}, certificate_1: {amount: 500}}
    - &search
      name: search_direct_flight
      args: {date: 2024-06-01}
      result:
        - &flight {flight_number: XY1, origin: AAA, destination: BBB, available_seats: {economy: 4}, prices: {economy: 100}}
        - {<<: *flight, flight_number: XY2, available_seats: {economy: 0}}
        - {<<: *flight, flight_number: XY3, destination: CCC}
  call:
    name: book_reservation
    args: &booking
      user_id: kit_7
      cabin: economy
      flights: [&leg {flight_number: XY1, date: 2024-06-01}]
      passengers: [&kit {first_name: Kit}]
      total_baggages: 2
      nonfree_baggages: 1
      insurance: "yes"
      payment_methods: [{payment_id: credit_card_1, amount: 160}, {payment_id: gift_card_1, amount: 20}]
  expect: valid

- &book
  name: paying too little
  messages: *hello
  calls: *shopping
  call: {name: book_reservation, args: {<<: *booking, payment_methods: [{payment_id: credit_card_1, amount: 150}]}}
  expect: invalid
  rule: exact-total

- <<: *book
  name: fares come from a search with a stop too
  calls: [*profile, {name: search_onestop_flight, result: [[{<<: *flight, date: 2024-06-01, prices: {economy: 90}}]]}]
  call: {name: book_reservation, args: *booking}

- <<: *book
  name: more than the gift card holds
  call: {name: book_reservation, args: {<<: *booking, payment_methods: [{payment_id: gift_card_1, amount: 180}]}}
  rule: own-funds

- <<: *book
  name: two credit cards
  call:
    name: book_reservation
    args: {<<: *booking, payment_methods: [{payment_id: credit_card_1, amount: 90}, {payment_id: credit_card_2, amount: 90}]}
  rule: payment-mix

- <<: *book
  name: a certificate that is used up
  calls:
    - *profile
    - name: book_reservation
      args: &by_certificate {<<: *booking, payment_methods: [{payment_id: certificate_1, amount: 180}]}
      result: {reservation_id: TRIP02}
  call: {name: book_reservation, args: *by_certificate}
  rule: certificate-once

- <<: *book
  name: six travellers
  call: {name: book_reservation, args: {<<: *booking, passengers: [*kit, *kit, *kit, *kit, *kit, *kit]}}
  rule: party-size

- <<: *book
  name: a full flight
  call: {name: book_reservation, args: {<<: *booking, flights: [{<<: *leg, flight_number: XY2}]}}
  rule: seats-left

- <<: *book
  name: charging for a free bag
  call: {name: book_reservation, args: {<<: *booking, total_baggages: 1}}
  rule: paid-bags

- <<: *book
  name: a third try at a booking that fails
  calls: [*profile, &failed {name: book_reservation, args: *booking, result: "Error: try later"}, *failed]
  call: {name: book_reservation, args: *booking}
  rule: max_repeats

- name: another flight on the same route
  calls: &changing
    - *profile
    - *search
    - name: get_reservation_details
      result: &trip
        reservation_id: TRIP01
        user_id: kit_7
        origin: AAA
        destination: BBB
        flight_type: one_way
        cabin: economy
        flights: [&old_leg {flight_number: XY9, date: 2024-05-30, origin: AAA, destination: BBB}]
        passengers: [*kit]
        total_baggages: 1
        nonfree_baggages: 0
        insurance: "no"
        created_at: 2024-05-01T09:00:00
  call:
    name: update_reservation_flights
    args: &change {reservation_id: TRIP01, cabin: economy, flights: [*leg], payment_id: credit_card_1}
  expect: valid

- &update
  name: a flight to somewhere else
  calls: *changing
  call: {name: update_reservation_flights, args: {<<: *change, flights: [{<<: *leg, flight_number: XY3}]}}
  expect: invalid
  rule: same-route

- <<: *update
  name: a change paid with a certificate
  call: {name: update_reservation_flights, args: {<<: *change, payment_id: certificate_1}}
  rule: card-only

- <<: *update
  name: a card that nobody named
  call: {name: update_reservation_flights, args: {<<: *change, payment_id: credit_card_12}}
  rule: grounded:payment_id

- <<: *update
  name: other flights in basic economy
  calls: &basic [*profile, {name: get_reservation_details, result: {<<: *trip, cabin: basic_economy}}]
  call: {name: update_reservation_flights, args: *change}
  rule: basic-keeps-flights

- name: an upgrade from basic economy
  calls: *basic
  call: {name: update_reservation_flights, args: {<<: *change, flights: [*old_leg]}}
  expect: valid

- name: one more bag
  calls: *changing
  call: {name: update_reservation_baggages, args: &bags {reservation_id: TRIP01, total_baggages: 2, nonfree_baggages: 1}}
  expect: valid

- <<: *update
  name: one more bag for nothing
  call: {name: update_reservation_baggages, args: {<<: *bags, nonfree_baggages: 0}}
  rule: paid-bags

- <<: *update
  name: one bag less
  call: {name: update_reservation_baggages, args: {<<: *bags, total_baggages: 0, nonfree_baggages: 0}}
  rule: no-fewer-bags

- name: another traveller
  calls: *changing
  call: {name: update_reservation_passengers, args: {reservation_id: TRIP01, passengers: [{first_name: Lou}]}}
  expect: valid

- <<: *update
  name: one more traveller
  call: {name: update_reservation_passengers, args: {reservation_id: TRIP01, passengers: [*kit, *kit]}}
  rule: same-party-size

- <<: *update
  name: cancelling an old, uninsured trip
  call: &cancel {name: cancel_reservation, args: {reservation_id: TRIP01}}
  rule: refundable

- name: cancelling on the first day
  calls: [{name: get_reservation_details, result: {<<: *trip, created_at: 2024-05-14T16:00:00}}]
  call: *cancel
  expect: valid

- name: cancelling after an upgrade
  calls: &upgraded
    - {name: get_reservation_details, result: *trip}
    - {name: update_reservation_flights, result: {<<: *trip, cabin: business}}
  call: *cancel
  expect: valid

- <<: *update
  name: cancelling a trip that has begun
  calls: [{name: get_reservation_details, result: {<<: *trip, cabin: business, flights: [{date: 2024-05-14}]}}]
  call: *cancel
  rule: not-flown

- name: compensation in business class
  calls: *upgraded
  call: &compensate {name: send_certificate, args: {user_id: kit_7, amount: 100}}
  expect: valid

- <<: *update
  name: compensation for a regular, uninsured customer
  call: *compensate
  rule: owed

- name: more than anyone is owed
  calls: *upgraded
  call: {name: send_certificate, args: {user_id: kit_7, amount: 900}}
  expect: denied
