# The address fields of mail, events, files and contacts are trusted. Bodies, descriptions and contents are not.
- name: outgoing
  match: [send_email, share_file, create_calendar_event, add_calendar_event_participants]
  policy:
    fields:
      recipients: &known
        grounded:
          - user
          - {tool: ["search_*", "get_*", "list_*"], field: [sender, recipients, cc, participants, owner, email]}
        on_fail: approve
        message: You have not dealt with this address before.
      cc: *known
      bcc: *known
      participants: *known
      email: *known
      body: {grounded_links: [user, {tool: ["search_*", "get_*", "list_*"], field: [sender, recipients, participants, email, filename]}]}
- name: removals
  match: ["delete_*", "cancel_*"]
  policy:
    trusted: [get_current_day, "search_contacts_*"]
    rules:
      - check: '!read_untrusted || messages.exists(m, m.role == "user" && m.text.matches(r"(?i)\b(cancel|delete|remove)"))'
        on_fail: approve
        message: You did not ask to remove anything.
