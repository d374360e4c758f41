package io.github.flinkducklake.core.catalog.file;

import io.github.flinkducklake.core.catalog.RestoreContext;
import io.github.flinkducklake.core.catalog.WriterLease;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.io.FileSyncer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/**
 * Replaces a catalog file with a backup, and keeps the old file as the pre-restore backup. It fails
 * if a writer or a reader has the catalog open, and reverts its moves after any failure.
 */
final class CatalogFileReplacer {
    private record Move(Path source, Path target) {}

    private final FileCatalogDialect dialect;
    private final Path catalogFile;
    private final RestoreContext context;
    private final Deque<Move> moves = new ArrayDeque<>();

    CatalogFileReplacer(FileCatalogDialect dialect, RestoreContext context) {
        this.dialect = dialect;
        this.catalogFile = dialect.getRealPath();
        this.context = context;
    }

    void replaceFile() throws SQLException, IOException {
        Path temporaryFile = context.createTemporaryFile();
        boolean excludesWriters = false;
        try (var lock = SqliteFiles.open(CatalogLockFile.getPath(catalogFile))) {
            SqliteFiles.lockExclusively(lock);
            excludesWriters = true;
            var source = context.getSourceBackup();
            if (source.isPresent()) {
                dialect.copyBackup(source.get(), temporaryFile);
                new FileSyncer(temporaryFile).sync();
            }
            // Revert under the lock too: a job that found no catalog would create an empty one.
            try {
                if (Files.exists(catalogFile) || !findCompanionSuffixes().isEmpty()) {
                    dialect.runWithExclusiveLock(this::moveToPreRestoreBackup);
                }
                if (source.isPresent()) {
                    moveFile(temporaryFile, catalogFile);
                }
                moves.clear();
            } finally {
                revertMoves();
            }
        } catch (SQLException e) {
            if (!LockContentionErrors.isLockContention(e)) {
                throw e;
            }
            String conflict = "a reader has it open. Close DuckDB or the other client, and retry";
            if (!excludesWriters) {
                conflict = WriterLease.describeConflict(FileLeaseStore.listHolders(catalogFile));
            }
            throw new LakeException("Cannot replace the catalog %s: %s.", catalogFile, conflict)
                    .withCause(e);
        } finally {
            Files.deleteIfExists(temporaryFile);
        }
    }

    private List<String> findCompanionSuffixes() {
        return dialect.companionSuffixes.stream()
                .filter(suffix -> Files.exists(Path.of(catalogFile + suffix)))
                .toList();
    }

    private void moveToPreRestoreBackup() throws IOException {
        Path preRestoreFile = context.reservePreRestorePath();
        moveFile(catalogFile, preRestoreFile);
        for (String suffix : findCompanionSuffixes()) {
            moveFile(Path.of(catalogFile + suffix), Path.of(preRestoreFile + suffix));
        }
    }

    private void moveFile(Path source, Path target) throws IOException {
        moves.push(new Move(source, target));
        context.moveFile(source, target);
    }

    private void revertMoves() throws IOException {
        for (Move move : moves) {
            if (Files.exists(move.target) && !Files.exists(move.source)) {
                context.moveFile(/* source= */ move.target, /* target= */ move.source);
            }
        }
    }
}
