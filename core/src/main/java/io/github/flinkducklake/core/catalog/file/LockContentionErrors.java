package io.github.flinkducklake.core.catalog.file;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Signals that a catalog file is locked. Both file databases use SQLite's result codes for it. */
public final class LockContentionErrors {
    private static final int SQLITE_BUSY = 5;
    private static final int SQLITE_LOCKED = 6;
    private static final int SQLITE_PROTOCOL = 15;

    private LockContentionErrors() {}

    public static boolean isLockContention(Exception e) {
        int code = e instanceof SQLException failure ? failure.getErrorCode() & 0xff : 0;
        return code == SQLITE_BUSY || code == SQLITE_LOCKED || code == SQLITE_PROTOCOL;
    }

    public static SQLException createException(String reason, @Nullable SQLException cause) {
        return new SQLException(reason, null, SQLITE_BUSY, cause);
    }
}
