package io.github.flinkducklake.core.catalog.postgres;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.util.SqlQuoting;
import java.sql.SQLException;
import java.util.List;

/** Sets the replica identity and the privileges of a PostgreSQL catalog's tables. */
final class PostgresTableProperties {
    /** Only a member of the owner's role may alter a table. */
    private static final String WITHOUT_REPLICA_IDENTITY =
            "SELECT c.relname"
                    + PostgresBackup.FROM_CATALOG_TABLES
                    + " AND pg_has_role(c.relowner, 'USAGE') AND c.relreplident IN ('d', 'n') AND"
                    + " NOT EXISTS (SELECT 1 FROM pg_index WHERE indrelid = c.oid AND indisprimary"
                    + " AND c.relreplident = 'd')";

    private PostgresTableProperties() {}

    /** Without it, a publication makes each update and delete fail on a table that has no key. */
    static void setReplicaIdentity(JdbcSession session, String table) throws SQLException {
        String name = SqlQuoting.quoteIdentifier(table);
        session.execute("ALTER TABLE IF EXISTS " + name + " REPLICA IDENTITY FULL");
    }

    static List<String> listWithoutReplicaIdentity(JdbcSession session) throws SQLException {
        return session.queryList(WITHOUT_REPLICA_IDENTITY, row -> row.getString(1));
    }

    /**
     * Gives {@code table} the grants of {@code template}, and its owner if this role may. So a
     * migration or a restore by an administrator does not lock the jobs' role out.
     */
    static void copyPrivileges(JdbcSession session, String template, String table)
            throws SQLException {
        String selectGrants =
                """
                SELECT format('GRANT %s ON %I TO %s', a.privilege_type, CAST(? AS TEXT),
                  CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE CAST(CAST(a.grantee AS regrole) AS TEXT) END)
                FROM pg_class c, aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))) a
                WHERE c.oid = to_regclass(?) AND pg_get_userbyid(a.grantee) <> current_user
                """;
        String selectOwnerChange =
                """
                SELECT format('ALTER TABLE %I OWNER TO %s', CAST(? AS TEXT), CAST(relowner AS regrole))
                FROM pg_class WHERE oid = to_regclass(?) AND pg_get_userbyid(relowner) <> current_user
                  AND pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relowner, relnamespace, 'CREATE')
                """;
        String source = SqlQuoting.quoteIdentifier(template);
        for (String query : List.of(selectGrants, selectOwnerChange)) {
            for (String statement : session.queryList(query, r -> r.getString(1), table, source)) {
                session.execute(statement);
            }
        }
    }
}
