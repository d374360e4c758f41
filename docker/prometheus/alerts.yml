# For Flink's Prometheus reporter. The thresholds suit the connector's default options and a checkpoint interval of
# up to a minute. Each rule drops the labels that change when a job restarts.
#
# The label "table" comes from the operator's name, such as "DuckLake main.events: Writer". It is the table, which the
# reporter spells main_events, or the name that the job gave the sink. Maintenance of a whole lake has none.
groups:
  - name: ducklake-metrics
    rules:
      # Other sinks report numRecordsSend too, hence the match with a metric of the connector.
      - record: ducklake:rows_sent:increase10m
        expr: |
          sum by (job_name, table) (label_replace(
            increase(flink_taskmanager_job_task_operator_numRecordsSend[10m])
            and on (job_name, operator_name) flink_taskmanager_job_task_operator_ducklake_oldestUncommittedRowAgeMs,
            "table", "$1", "operator_name", "(?:DuckLake.)?(.*):.*"))

      - record: ducklake:commits:increase10m
        expr: |
          sum by (job_name, table) (label_replace(
            increase(flink_taskmanager_job_task_operator_ducklake_commits[10m]),
            "table", "$1", "operator_name", "(?:DuckLake.)?(.*):.*"))

      - record: ducklake:committers:count
        expr: |
          count by (job_name, table) (label_replace(
            flink_taskmanager_job_task_operator_ducklake_commits,
            "table", "$1", "operator_name", "(?:DuckLake.)?(.*):.*"))

      # The step is part of the metric's name; these two make it a label.
      - record: ducklake:step_failures:sum
        expr: |
          sum by (job_name, operator_name, table, step) (label_replace(label_replace(
            {__name__=~"flink_taskmanager_job_task_operator_ducklake_(flush|expire|merge|rewrite|cleanup|orphans)Failures"},
            "step", "$1", "__name__", ".*_(.+)Failures"),
            "table", "$1", "operator_name", "(?:DuckLake.)?(.*):.*"))

      # Without orphans, which runs rarely where listing is slow. 0 means that a step is off or has yet to succeed.
      - record: ducklake:step_last_success_seconds:min
        expr: |
          min by (job_name, operator_name, table, step) (label_replace(label_replace(
            {__name__=~"flink_taskmanager_job_task_operator_ducklake_(flush|expire|merge|rewrite|cleanup)LastSuccessTime"} > 0,
            "step", "$1", "__name__", ".*_(.+)LastSuccessTime"),
            "table", "$1", "operator_name", "(?:DuckLake.)?(.*):.*")) / 1000

  - name: ducklake-ingest
    rules:
      - alert: DuckLakeCommitsStalled
        expr: ducklake:rows_sent:increase10m > 0 and ducklake:commits:increase10m == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }} takes rows for {{ $labels.table }} but commits none. Look at its checkpoints."

      - alert: DuckLakeOldUncommittedRows
        expr: |
          max by (job_name, table) (label_replace(
            flink_taskmanager_job_task_operator_ducklake_oldestUncommittedRowAgeMs,
            "table", "$1", "operator_name", "(?:DuckLake.)?(.*):.*")) / 1000 > 300
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }} holds rows for {{ $labels.table }} that have waited over five minutes for a commit."

      # A job that is down reports nothing, which would silence every other rule.
      - alert: DuckLakeSinkGone
        expr: count_over_time(ducklake:committers:count[1h]) unless ducklake:committers:count
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }} had a sink for {{ $labels.table }} within the last hour, and has none now."

  - name: ducklake-maintenance
    rules:
      # One failure leaves the window before this fires: the step is tried again.
      - alert: DuckLakeStepFailing
        expr: sum by (job_name, table, step) (increase(ducklake:step_failures:sum[15m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.step }} of {{ or $labels.table "the lake" }} keeps failing in {{ $labels.job_name }}.
            The TaskManager's log says why.

      - alert: DuckLakeNoRecentSuccess
        expr: time() - min by (job_name, table, step) (ducklake:step_last_success_seconds:min) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.step }} of {{ or $labels.table "the lake" }} has not succeeded in {{ $labels.job_name }} for an hour.

      # Halfway to where the sink stops inlining, at ten times maintenance.flush.rows.
      - alert: DuckLakeInlinedBacklog
        expr: |
          max by (job_name, table) (label_replace(
            flink_taskmanager_job_task_operator_ducklake_inlinedBacklogRows,
            "table", "$1", "operator_name", "(?:DuckLake.)?(.*):.*")) > 500000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            The flush of {{ or $labels.table "the lake" }} in {{ $labels.job_name }} does not keep up.
            Check maintenance.mode and auto_compact.

      # Each partition keeps a few, so raise this for a table with many.
      - alert: DuckLakeSmallFiles
        expr: |
          max by (job_name, table) (label_replace(
            flink_taskmanager_job_task_operator_ducklake_smallFiles,
            "table", "$1", "operator_name", "(?:DuckLake.)?(.*):.*")) > 1000
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: >-
            Small files of {{ or $labels.table "the lake" }} pile up under {{ $labels.job_name }}.
            Check maintenance.mode and auto_compact.

      # The remaining rules are about the whole lake, so they fire once for each job.
      - alert: DuckLakeNoRetention
        expr: |
          max by (job_name) (
            flink_taskmanager_job_task_operator_ducklake_snapshots > 100000
            unless flink_taskmanager_job_task_operator_ducklake_hasRetentionPolicy == 1
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            The lake of {{ $labels.job_name }} has over 100,000 snapshots and grows without bound.
            Set expire_older_than and delete_older_than.

      # A commit a second, kept for a week, makes 600,000.
      - alert: DuckLakeManySnapshots
        expr: max by (job_name) (flink_taskmanager_job_task_operator_ducklake_snapshots) > 1000000
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The lake of {{ $labels.job_name }} has over a million snapshots. Set or lower expire_older_than."

      - alert: DuckLakeLargeCatalog
        expr: max by (job_name) (flink_taskmanager_job_task_operator_ducklake_catalogSizeBytes) > 10 * 2^30
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The catalog of {{ $labels.job_name }} is over 10 GiB. Check the flush and the retention policy."
