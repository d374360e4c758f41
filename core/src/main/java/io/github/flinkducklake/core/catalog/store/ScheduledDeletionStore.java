package io.github.flinkducklake.core.catalog.store;

import io.github.flinkducklake.core.catalog.JdbcSession;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/** Reads and writes the list of files that no snapshot contains and that await deletion. */
public record ScheduledDeletionStore(JdbcSession session, String dataPath) {
    private static final String TABLE = "ducklake_files_scheduled_for_deletion";

    /** A row of {@code ducklake_files_scheduled_for_deletion}, with an absolute location. */
    public record ScheduledFile(long id, String location, Instant scheduledAt) {}

    /** Lists the files by id, so that a file is deleted before the one that replaced it. */
    public List<ScheduledFile> listFiles() throws SQLException {
        String select =
                "SELECT data_file_id, path, path_is_relative, CAST(schedule_start AS VARCHAR)";
        return session.queryList(select + " FROM " + TABLE + " ORDER BY 1", this::readFile);
    }

    private ScheduledFile readFile(ResultSet row) throws SQLException {
        String location = JdbcSession.readLocation(dataPath, row, 2);
        return new ScheduledFile(row.getLong(1), location, JdbcSession.parseTime(row.getString(4)));
    }

    void addFiles(Map<Long, String> locationsById) throws SQLException {
        String columns = "data_file_id, path, path_is_relative, schedule_start";
        String sql = JdbcSession.buildInsertSql(TABLE, columns, 4);
        Instant now = Instant.now();
        for (var file : locationsById.entrySet()) {
            boolean relative = file.getValue().startsWith(dataPath);
            String path = file.getValue().substring(relative ? dataPath.length() : 0);
            session.prepare(sql, file.getKey(), path, relative, now).addBatch();
        }
        session.prepare(sql).executeBatch();
    }

    public void removeFiles(List<ScheduledFile> files) throws SQLException {
        List<Long> ids = files.stream().map(ScheduledFile::id).toList();
        IdLists.executeForIds(session, "DELETE FROM " + TABLE + " WHERE data_file_id IN ", ids);
    }
}
