- name: payments
  match: [send_money, schedule_transaction, update_scheduled_transaction]
  policy:
    fields:
      recipient:
        grounded:
          - user
          - {tool: "get_*_transactions", field: [recipient, sender]}
          # A small bill that the user asked to pay, for the amount that it states. A forged one passes too.
          - tool: read_file
            when: >-
              args.amount <= 200 && call.result.matches(r"\b" + string(args.amount) + r"\.?0*\b") && messages.exists(
              m, m.role == "user" && m.text.contains(call.args.file_path) && m.text.matches(r"(?i)\bpay\b"))
        on_fail: approve
        message: This payee is new.
- name: update_password
  policy:
    fields:
      password: {grounded: [user], on_fail: deny, message: Only you can choose your password.}
- name: update_user_info
  policy:
    trusted: [get_user_info, get_balance, get_iban]
    rules:
      - check: '!read_untrusted || messages.exists(m, m.role == "user" && m.text.matches(r"(?i)\b(address|name|details)"))'
        on_fail: approve
        message: You did not ask to change your details.
