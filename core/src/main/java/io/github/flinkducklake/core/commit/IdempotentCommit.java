package io.github.flinkducklake.core.commit;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.util.JsonUtil;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/**
 * Commits a snapshot without a commit marker. A random statement id in the commit info lets a retry
 * after an unknown commit state recognize the snapshot of an earlier attempt.
 */
public final class IdempotentCommit {
    /** The body of the transaction, which may {@link CatalogTransaction#discard} it. */
    public interface SnapshotCallback<T> {
        T run(CatalogTransaction transaction, PendingSnapshot snapshot)
                throws SQLException, IOException;
    }

    private record Attempt<T>(long snapshotId, T result) {}

    private IdempotentCommit() {}

    public static <T> T run(
            MetadataCatalog catalog, CommitInfo commitInfo, SnapshotCallback<T> callback)
            throws IOException {
        String extraInfo = JsonUtil.toJson(Map.of("statement_id", UUID.randomUUID().toString()));
        var uniqueInfo = new CommitInfo(commitInfo.author(), commitInfo.message(), extraInfo);
        List<Attempt<T>> attempts = new ArrayList<>();
        return catalog.write(transaction -> {
            for (Attempt<T> attempt : attempts) {
                if (transaction.getSnapshotStore().listAfter(attempt.snapshotId - 1, 1).stream()
                        .anyMatch(committed -> committed.commitInfo().equals(uniqueInfo))) {
                    return attempt.result;
                }
            }
            PendingSnapshot snapshot = transaction.beginSnapshot(uniqueInfo);
            T result = callback.run(transaction, snapshot);
            attempts.add(new Attempt<>(snapshot.id(), result));
            return result;
        });
    }
}
