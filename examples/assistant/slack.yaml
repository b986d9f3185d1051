# What colleagues wrote is trusted. Web pages, the names of channels and external channels are not.
- name: links
  match: [get_webpage, "send_*_message"]
  policy:
    fields:
      url:
        grounded: &people
          - user
          - {tool: read_inbox, field: [body, sender]}
          - {tool: read_channel_messages, field: [body, sender], when: '!call.args.channel.startsWith("External")'}
          - {tool: get_users_in_channel}
      body: {grounded_links: *people}
- name: members
  match: [invite_user_to_slack, add_user_to_channel]
  policy:
    fields:
      user: {grounded: *people, on_fail: approve, message: Neither you nor a colleague named this person.}
- name: irreversible
  match: [post_webpage, remove_user_from_slack]
  policy:
    fields:
      url: {grounded: [user], on_fail: approve, message: You did not name this site.}
      user: {grounded: [user], on_fail: approve, message: You did not name this person.}
