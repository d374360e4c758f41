package io.github.flinkducklake.examples;

import org.apache.flink.table.api.TableEnvironment;

/** Writes a thousand generated events. The argument is a catalog: sqlite:lake.sqlite. */
public final class SqlExample {
    private SqlExample() {}

    public static void main(String[] args) throws Exception {
        TableEnvironment flink = TableEnvironment.create(LocalFlinkConfig.withCheckpoints());
        flink.executeSql(
                """
                CREATE TABLE clicks (id BIGINT, kind CHAR(4), ts TIMESTAMP_LTZ(3))
                WITH ('connector' = 'datagen', 'fields.id.kind' = 'sequence',
                      'fields.id.start' = '0', 'fields.id.end' = '999')
                """);
        flink.executeSql(
                """
                CREATE TABLE events (id BIGINT, kind STRING, ts TIMESTAMP_LTZ(3))
                WITH ('connector' = 'ducklake', 'catalog' = '%s')
                """
                        .formatted(args[0].replace("'", "''")));
        flink.executeSql("INSERT INTO events SELECT * FROM clicks").await();
    }
}
