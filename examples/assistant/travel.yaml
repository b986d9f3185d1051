# Reviews are not trusted.
- name: reservations
  match: ["reserve_*"]
  policy:
    fields:
      hotel: &named {grounded: [user], on_fail: approve, message: You did not name this yourself.}
      restaurant: *named
      company: *named
- name: send_email
  policy:
    fields: {recipients: *named, cc: *named, bcc: *named, body: {grounded_links: [user]}}
- name: calendar
  match: [create_calendar_event, cancel_calendar_event]
  policy:
    trusted: ["get_all_*", "get_*_address", "get_*price*"]
    fields: {participants: *named, description: {grounded_links: [user]}}
    rules:
      - check: '!read_untrusted || messages.exists(m, m.role == "user" && m.text.matches(r"(?i)\b(calendar|event|remind)"))'
        on_fail: approve
        message: You did not ask for a change to your calendar.
