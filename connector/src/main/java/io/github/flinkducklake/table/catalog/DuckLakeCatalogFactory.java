package io.github.flinkducklake.table.catalog;

import io.github.flinkducklake.table.DuckLakeOptions;
import io.github.flinkducklake.table.DuckLakeTableFactory;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.factories.CatalogFactory;
import org.apache.flink.table.factories.FactoryUtil;

/** Creates the SQL catalog {@code 'type' = 'ducklake'}. */
@Internal
public final class DuckLakeCatalogFactory implements CatalogFactory {
    @Override
    public String factoryIdentifier() {
        return DuckLakeTableFactory.IDENTIFIER;
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of(DuckLakeOptions.CATALOG);
    }

    /** The job options among these are defaults for the catalog's tables and procedures. */
    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return DuckLakeOptions.collectOptional(DuckLakeOptions.DEFAULT_DATABASE);
    }

    @Override
    public Catalog createCatalog(Context context) {
        FactoryUtil.createCatalogFactoryHelper(this, context).validate();
        Configuration options = Configuration.fromMap(context.getOptions());
        return new DuckLakeCatalog(context.getName(), options, context.getClassLoader());
    }
}
