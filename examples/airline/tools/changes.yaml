# For every tool that changes something. None of these policies has a schema: they use the one in the request.
name: changes
match: ["book_*", "cancel_*", "send_*", "update_*"]
policy:
  max_repeats: 2
  fields:
    user_id: {grounded: [user, tool]}
    reservation_id: {grounded: [user, tool]}
    payment_id: {grounded: [user, tool]}
