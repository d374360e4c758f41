package io.github.flinkducklake.core.io;

import java.io.IOException;
import java.nio.file.Path;

/** Supplies paths for temporary files. */
public interface TempFileProvider {

    /** Returns a unique path in an existing directory. The caller creates the file. */
    Path newTempFile() throws IOException;
}
