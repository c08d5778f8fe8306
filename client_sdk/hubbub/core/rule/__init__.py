"""The device's rule: what is due, which records an upload covers, and what that costs.

It is a state machine with no file, thread or clock. The real client, the fake one, simulations and
the audit all drive it. Read it in this order:

    events.py    The events, and what each one does.
    state.py     The open periods and the backlogs. It holds no recorded value.
    history.py   Which periods are due in an upload, and how the upload is marked.
    followed.py  When a device checks in during a week or a month that it follows.
    spending.py  In which periods a device answers, under a year's budget.
    values.py    Where a record waits, and which upload covers it.
    ledger.py    The spans of time that are sealed, and the privacy that they cost.
    outbox.py    The sealed uploads that wait to be sent.
"""
