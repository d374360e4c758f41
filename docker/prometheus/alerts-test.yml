evaluation_interval: 1m
rule_files:
  - alerts.yml

tests:
  - interval: 1m
    input_series:
      # A job in which everything goes wrong.
      - series: flink_taskmanager_job_task_operator_numRecordsSend{job_name="sick", operator_name="DuckLake_main_events:_Writer"}
        values: 0+100x90
      - series: flink_taskmanager_job_task_operator_ducklake_commits{job_name="sick", operator_name="DuckLake_main_events:_Committer"}
        values: 7x90
      - series: flink_taskmanager_job_task_operator_ducklake_oldestUncommittedRowAgeMs{job_name="sick", operator_name="DuckLake_main_events:_Writer"}
        values: 0+60000x90
      - series: flink_taskmanager_job_task_operator_ducklake_mergeFailures{job_name="sick", operator_name="DuckLake_main_events:_Coordinator"}
        values: 0+1x90
      - series: flink_taskmanager_job_task_operator_ducklake_flushFailures{job_name="sick", operator_name="DuckLake_main_events:_Coordinator"}
        values: 0x90
      - series: flink_taskmanager_job_task_operator_ducklake_mergeLastSuccessTime{job_name="sick", operator_name="DuckLake_main_events:_Coordinator"}
        values: 1000x90
      - series: flink_taskmanager_job_task_operator_ducklake_flushLastSuccessTime{job_name="sick", operator_name="DuckLake_main_events:_Coordinator"}
        values: 0+60000x90
      - series: flink_taskmanager_job_task_operator_ducklake_inlinedBacklogRows{job_name="sick", operator_name="DuckLake_main_events:_Coordinator"}
        values: 600000x90
      - series: flink_taskmanager_job_task_operator_ducklake_smallFiles{job_name="sick", operator_name="DuckLake_main_events:_Coordinator"}
        values: 2000x90
      - series: flink_taskmanager_job_task_operator_ducklake_snapshots{job_name="sick", operator_name="DuckLake_main_events:_Coordinator"}
        values: 2000000x90
      - series: flink_taskmanager_job_task_operator_ducklake_catalogSizeBytes{job_name="sick", operator_name="DuckLake_main_events:_Coordinator"}
        values: 2e10x90
      - series: flink_taskmanager_job_task_operator_ducklake_hasRetentionPolicy{job_name="sick", operator_name="DuckLake_main_events:_Coordinator"}
        values: 1x90
      # Its second table is healthy.
      - series: flink_taskmanager_job_task_operator_numRecordsSend{job_name="sick", operator_name="DuckLake_main_users:_Writer"}
        values: 0+100x90
      - series: flink_taskmanager_job_task_operator_ducklake_oldestUncommittedRowAgeMs{job_name="sick", operator_name="DuckLake_main_users:_Writer"}
        values: 900x90
      - series: flink_taskmanager_job_task_operator_ducklake_commits{job_name="sick", operator_name="DuckLake_main_users:_Committer"}
        values: 0+60x90
      # A lake without retention passes 100,000 snapshots, and another has yet to.
      - series: flink_taskmanager_job_task_operator_ducklake_snapshots{job_name="growing", operator_name="Coordinator"}
        values: 99000+60x90
      - series: flink_taskmanager_job_task_operator_ducklake_hasRetentionPolicy{job_name="growing", operator_name="Coordinator"}
        values: 0x90
      - series: flink_taskmanager_job_task_operator_ducklake_snapshots{job_name="young", operator_name="Coordinator"}
        values: 100000x90
      - series: flink_taskmanager_job_task_operator_ducklake_hasRetentionPolicy{job_name="young", operator_name="Coordinator"}
        values: 0x90
      # Maintenance of a whole lake, and a sink that has a name.
      - series: flink_taskmanager_job_task_operator_ducklake_inlinedBacklogRows{job_name="named", operator_name="Coordinator"}
        values: 600000x90
      - series: flink_taskmanager_job_task_operator_ducklake_inlinedBacklogRows{job_name="named", operator_name="my_sink:_Coordinator"}
        values: 600000x90
      # A job that ended.
      - series: flink_taskmanager_job_task_operator_ducklake_commits{job_name="gone", operator_name="DuckLake_main_events:_Committer"}
        values: 0+60x50
      # A busy job, in which one merge failed and expiry has yet to run.
      - series: flink_taskmanager_job_task_operator_ducklake_hasRetentionPolicy{job_name="busy", operator_name="DuckLake_main_events:_Coordinator"}
        values: 1x90
      - series: flink_taskmanager_job_task_operator_numRecordsSend{job_name="busy", operator_name="DuckLake_main_events:_Writer"}
        values: 0+100x90
      - series: flink_taskmanager_job_task_operator_ducklake_commits{job_name="busy", operator_name="DuckLake_main_events:_Committer"}
        values: 0+60x90
      - series: flink_taskmanager_job_task_operator_ducklake_oldestUncommittedRowAgeMs{job_name="busy", operator_name="DuckLake_main_events:_Writer"}
        values: 900x90
      - series: flink_taskmanager_job_task_operator_ducklake_mergeFailures{job_name="busy", operator_name="DuckLake_main_events:_Coordinator"}
        values: 0x50 1x40
      - series: flink_taskmanager_job_task_operator_ducklake_mergeLastSuccessTime{job_name="busy", operator_name="DuckLake_main_events:_Coordinator"}
        values: 0+60000x90
      - series: flink_taskmanager_job_task_operator_ducklake_expireLastSuccessTime{job_name="busy", operator_name="DuckLake_main_events:_Coordinator"}
        values: 0x90
      - series: flink_taskmanager_job_task_operator_ducklake_inlinedBacklogRows{job_name="busy", operator_name="DuckLake_main_events:_Coordinator"}
        values: 90000x90
      - series: flink_taskmanager_job_task_operator_ducklake_smallFiles{job_name="busy", operator_name="DuckLake_main_events:_Coordinator"}
        values: 30x90
      - series: flink_taskmanager_job_task_operator_ducklake_snapshots{job_name="busy", operator_name="DuckLake_main_events:_Coordinator"}
        values: 600000x90
      - series: flink_taskmanager_job_task_operator_ducklake_catalogSizeBytes{job_name="busy", operator_name="DuckLake_main_events:_Coordinator"}
        values: 1e9x90
      # An idle job, with a busy sink of another kind.
      - series: flink_taskmanager_job_task_operator_numRecordsSend{job_name="idle", operator_name="DuckLake_main_events:_Writer"}
        values: 5x90
      - series: flink_taskmanager_job_task_operator_numRecordsSend{job_name="idle", operator_name="kafka"}
        values: 0+100x90
      - series: flink_taskmanager_job_task_operator_ducklake_commits{job_name="idle", operator_name="DuckLake_main_events:_Committer"}
        values: 1x90
      - series: flink_taskmanager_job_task_operator_ducklake_oldestUncommittedRowAgeMs{job_name="idle", operator_name="DuckLake_main_events:_Writer"}
        values: 0x90
    promql_expr_test:
      # Every alert that fires, so that one too many fails as well.
      - expr: count by (alertname, job_name, table, step) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="DuckLakeCommitsStalled", job_name="sick", table="main_events"}', value: 1}
          - {labels: '{alertname="DuckLakeOldUncommittedRows", job_name="sick", table="main_events"}', value: 1}
          - {labels: '{alertname="DuckLakeSinkGone", job_name="gone", table="main_events"}', value: 1}
          - {labels: '{alertname="DuckLakeStepFailing", job_name="sick", table="main_events", step="merge"}', value: 1}
          - {labels: '{alertname="DuckLakeNoRecentSuccess", job_name="sick", table="main_events", step="merge"}', value: 1}
          - {labels: '{alertname="DuckLakeInlinedBacklog", job_name="sick", table="main_events"}', value: 1}
          - {labels: '{alertname="DuckLakeSmallFiles", job_name="sick", table="main_events"}', value: 1}
          - {labels: '{alertname="DuckLakeManySnapshots", job_name="sick"}', value: 1}
          - {labels: '{alertname="DuckLakeLargeCatalog", job_name="sick"}', value: 1}
          - {labels: '{alertname="DuckLakeNoRetention", job_name="growing"}', value: 1}
          - {labels: '{alertname="DuckLakeInlinedBacklog", job_name="named"}', value: 1}
          - {labels: '{alertname="DuckLakeInlinedBacklog", job_name="named", table="my_sink"}', value: 1}
    alert_rule_test:
      - alertname: DuckLakeInlinedBacklog
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, job_name: sick, table: main_events}
            exp_annotations:
              summary: The flush of main_events in sick does not keep up. Check maintenance.mode and auto_compact.
          - exp_labels: {severity: warning, job_name: named, table: my_sink}
            exp_annotations:
              summary: The flush of my_sink in named does not keep up. Check maintenance.mode and auto_compact.
          - exp_labels: {severity: warning, job_name: named}
            exp_annotations:
              summary: The flush of the lake in named does not keep up. Check maintenance.mode and auto_compact.
