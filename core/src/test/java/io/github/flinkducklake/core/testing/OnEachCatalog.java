package io.github.flinkducklake.core.testing;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.ArgumentsProvider;
import org.junit.jupiter.params.provider.ArgumentsSource;
import org.junit.jupiter.params.support.ParameterDeclarations;
import org.junit.platform.commons.support.ReflectionSupport;

/**
 * Runs a test once for each enabled catalog. Its parameter, a {@link LakeFixture} or a subclass, is
 * created before and closed after each run.
 */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@ParameterizedTest(name = "{0}")
@ArgumentsSource(OnEachCatalog.LakeProvider.class)
public @interface OnEachCatalog {
    /** Whether it also runs on a DuckDB file, if stock DuckDB is installed. */
    boolean withDuckDbFile() default false;

    /** Whether it also runs on {@link CatalogKind#SQLITE_1_0}. */
    boolean withTwoPhases() default false;

    /** Supplies the lakes. */
    final class LakeProvider implements ArgumentsProvider {
        @Override
        public Stream<Arguments> provideArguments(
                ParameterDeclarations parameters, ExtensionContext context) {
            OnEachCatalog annotation =
                    context.getRequiredTestMethod().getAnnotation(OnEachCatalog.class);
            Class<?> type = context.getRequiredTestMethod().getParameterTypes()[0];
            return CatalogKind.listEnabled(annotation.withDuckDbFile(), annotation.withTwoPhases())
                    .map(kind -> Arguments.of(ReflectionSupport.newInstance(type, kind)));
        }
    }
}
