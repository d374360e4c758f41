package io.github.flinkducklake.core.catalog.postgres;

import java.sql.SQLException;
import java.util.Objects;
import java.util.Set;

/** Classifies PostgreSQL's errors by their SQLSTATE. */
final class PostgresErrors {
    static final String READ_ONLY_TRANSACTION = "25006";
    static final String SERIALIZATION_FAILURE = "40001";
    static final String UNDEFINED_TABLE = "42P01";
    static final String LOCK_NOT_AVAILABLE = "55P03";

    /** Raised for an update or a delete on a published table that has no replica identity. */
    static final String NOT_IN_PREREQUISITE_STATE = "55000";

    private static final String CONNECTION_EXCEPTION_CLASS = "08";
    private static final String CONNECTION_REJECTED = "08004";

    private static final Set<String> SERVER_LOST =
            Set.of(
                    READ_ONLY_TRANSACTION, // a standby, or a primary that is being demoted
                    "57P01", // admin_shutdown
                    "57P02", // crash_shutdown
                    "57P03", // cannot_connect_now
                    "57P05"); // idle_session_timeout

    private static final Set<String> TRANSACTION_ABORTED =
            Set.of(
                    "23505", // unique_violation: another writer took the snapshot id
                    "25P03", // idle_in_transaction_session_timeout
                    "25P04", // transaction_timeout
                    SERIALIZATION_FAILURE,
                    "40P01", // deadlock_detected
                    "53300", // too_many_connections
                    LOCK_NOT_AVAILABLE,
                    "57014"); // query_canceled

    private static final Set<String> CORRUPTION =
            Set.of(
                    UNDEFINED_TABLE,
                    "42703", // undefined_column
                    "XX002"); // index_corrupted

    private PostgresErrors() {}

    private static String getState(SQLException e) {
        return Objects.requireNonNullElse(e.getSQLState(), "");
    }

    static boolean isServerLost(SQLException e) {
        String state = getState(e);
        return SERVER_LOST.contains(state)
                || (state.startsWith(CONNECTION_EXCEPTION_CLASS)
                        && !state.equals(CONNECTION_REJECTED));
    }

    static boolean isTransient(SQLException e) {
        return isServerLost(e) || TRANSACTION_ABORTED.contains(getState(e));
    }

    static boolean isCorruption(SQLException e) {
        return CORRUPTION.contains(getState(e));
    }
}
