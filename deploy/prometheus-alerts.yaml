# Alert rules for Prometheus. List this file under rule_files, and scrape the --metrics-port of
# every `hubbub serve`, collector and aggregator. The rules take them all as one installation.
groups:
  - name: hubbub
    rules:
      - alert: HubbubNotScraped
        expr: absent(hubbub_store_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Hubbub server gives metrics.
          description: Check that it runs, and that Prometheus scrapes its --metrics-port.

      - alert: HubbubStoreDown
        expr: hubbub_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} can't reach its store."
          description: Devices keep their uploads and send them again. The server's log has the cause.

      - alert: HubbubCountingBehind
        expr: max(hubbub_aggregator_lag_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Uploads have waited {{ $value | humanizeDuration }} to be counted."
          description: Check that an aggregator is running. hubbub_backlog_uploads says how many wait.

      # A public port always gets some junk, so a few uploads in an hour are ignored.
      - alert: HubbubUnknownPlan
        expr: sum(increase(hubbub_uploads_rejected_total{reason="unknown_plan"}[1h])) > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Devices send uploads under a plan that is not published.
          description: Health gives the plan's digest. Run `hubbub publish` with the lock that was shipped.

      - alert: HubbubBusy
        expr: sum(increase(hubbub_uploads_rejected_total{reason="busy"}[10m])) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Uploads are refused because the store is full, read-only or too slow.
          description: Health and the collector's /readyz name the cause.

      # Lengthen both times if a day without an upload is normal, as for a small app that counts by
      # the week or the month. The second keeps a new installation from alerting at once.
      - alert: HubbubNothingAccepted
        expr: >-
          sum(increase(hubbub_uploads_accepted_total[1d])) == 0
          and count(hubbub_uploads_accepted_total offset 1d) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No upload has been accepted for a day.
          description: Check the proxy, its certificate, and the address that the app sends to.
