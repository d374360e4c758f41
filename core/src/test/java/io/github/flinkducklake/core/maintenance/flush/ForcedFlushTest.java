package io.github.flinkducklake.core.maintenance.flush;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.LakeFixture;
import java.io.IOException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A forced flush that does not succeed ends the job only if a restart cannot help. */
@Tag("interop")
class ForcedFlushTest {
    @AutoClose private final LakeFixture lake = new LakeFixture(CatalogKind.SQLITE);

    /** Writes the files repeatedly, like a commit that has a conflict in every attempt. */
    private void exhaustAttempts() throws IOException {
        lake.create();
        try (Lake opened = lake.open()) {
            var flush = new ForcedFlush(opened.getContext());
            Table table = LakeFixture.getTable(opened, "t");
            for (int attempt = 0; attempt <= 20; attempt++) {
                flush.writeFiles(table);
            }
        }
    }

    @Test
    void writeFailsAsRetryableAfterRepeatedConflicts() throws IOException {
        lake.getDuckDb().query("CREATE TABLE t AS SELECT 1 AS id");

        assertThatThrownBy(this::exhaustAttempts)
                .isInstanceOf(IOException.class)
                .hasMessageContainingAll("main.t", "20 attempts");

        assertThat(lake.listFilesOnDisk()).isEmpty();
    }

    @Test
    void writeFailsPermanentlyOnRowsThatCannotBeFlushed() {
        lake.getDuckDb().query("CREATE TABLE t AS SELECT 9007199254740993::HUGEINT AS h");

        assertThatThrownBy(this::exhaustAttempts)
                .isInstanceOf(LakeException.class)
                .hasMessageContainingAll("column 'h'", "Flush the table in DuckDB");
    }
}
