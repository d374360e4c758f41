package io.github.flinkducklake.process;

import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.testing.TestLake;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/** A PostgreSQL database of its own, with the orders that the examples mirror. */
final class OrdersDatabase implements AutoCloseable {
    /**
     * A trigger encodes each change as Debezium does: a new key is a delete and an insert, and a
     * tombstone follows each delete.
     */
    private static final String SCHEMA =
            """
            CREATE TABLE orders (id bigint PRIMARY KEY, status text, total numeric(10, 2), placed timestamp(3));
            ALTER TABLE orders REPLICA IDENTITY FULL;
            CREATE PUBLICATION dbz_publication FOR TABLE orders;
            CREATE SEQUENCE ids;
            CREATE TABLE outbox (n serial, id bigint, message json);
            CREATE FUNCTION image(o orders) RETURNS json LANGUAGE sql RETURN json_build_object(
              'id', o.id, 'status', o.status, 'total', o.total::text,
              'placed', (extract(epoch FROM o.placed) * 1000)::bigint);
            CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$
            BEGIN
              IF OLD.id = NEW.id THEN
                INSERT INTO outbox (id, message)
                VALUES (NEW.id, json_build_object('before', image(OLD), 'after', image(NEW), 'op', 'u'));
                RETURN NULL;
              END IF;
              IF TG_OP <> 'INSERT' THEN
                INSERT INTO outbox (id, message)
                VALUES (OLD.id, json_build_object('before', image(OLD), 'after', NULL, 'op', 'd')), (OLD.id, 'null');
              END IF;
              IF TG_OP <> 'DELETE' THEN
                INSERT INTO outbox (id, message)
                VALUES (NEW.id, json_build_object('before', NULL, 'after', image(NEW), 'op', 'c'));
              END IF;
              RETURN NULL;
            END $$;
            CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON orders
              FOR EACH ROW EXECUTE FUNCTION announce()
            """;

    private final String name = "shop_" + UUID.randomUUID().toString().replace("-", "");
    private int changeCount;

    OrdersDatabase() throws SQLException {
        executeSql("lake", "CREATE DATABASE " + name);
        executeSql(name, SCHEMA);
    }

    String getName() {
        return name;
    }

    void insertOrders(int count) throws SQLException {
        executeSql(
                name,
                """
                INSERT INTO orders SELECT nextval('ids'), 'new', n / 100.0,
                  timestamp '2024-02-28' + n * interval '7.001 s' FROM generate_series(1, %d) n
                """
                        .formatted(count));
    }

    /** Inserts, updates, deletes and changes of key, each time of other rows. */
    void changeOrders() throws SQLException {
        insertOrders(40);
        executeSql(
                name,
                """
                UPDATE orders SET status = (ARRAY['paid', 'expédié', NULL])[1 + %1$d %% 3], total = total + 1
                  WHERE id %% 101 = %1$d %% 7;
                DELETE FROM orders WHERE id %% 997 = %1$d;
                UPDATE orders SET id = -id WHERE abs(id) %% 499 = %1$d %% 5
                """
                        .formatted(changeCount++));
    }

    /** The changes since the last call, as lines for {@link KafkaBroker#sendMessages}. */
    List<String> takeMessages() throws SQLException {
        return executeSql(
                name,
                """
                WITH taken AS (DELETE FROM outbox RETURNING *)
                SELECT json_build_object('id', id)::text || chr(9) || message::text FROM taken ORDER BY n
                """);
    }

    private static List<String> executeSql(String database, String sql) throws SQLException {
        List<String> values = new ArrayList<>();
        try (Connection connection =
                        DriverManager.getConnection(
                                "jdbc:postgresql://127.0.0.1:%d/%s?user=lake"
                                        .formatted(TestLake.POSTGRES_PORT, database));
                Statement statement = connection.createStatement()) {
            if (statement.execute(sql)) {
                ResultSet result = statement.getResultSet();
                while (result.next()) {
                    values.add(result.getString(1));
                }
            }
        }
        return values;
    }

    /** Drops the database and its replication slot, once the slot's reader has disconnected. */
    @Override
    public void close() {
        await().ignoreExceptions().untilAsserted(() -> executeSql("lake", "DROP DATABASE " + name));
    }
}
