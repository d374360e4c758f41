package io.github.flinkducklake.core;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.equivalentTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.github.flinkducklake.core.catalog.CatalogUri;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Checks the package rules of docs/architecture.md. Maven keeps Flink off this module's class path.
 */
class CoreArchitectureTest {
    private static final String CORE = "io.github.flinkducklake.core";
    private static final JavaClasses MAIN =
            new ClassFileImporter()
                    .importUrl(Lake.class.getProtectionDomain().getCodeSource().getLocation())
                    .that(resideInAPackage(CORE + ".."));

    @Test
    void packagesHaveNoCycles() {
        slices().matching("io.github.flinkducklake.core.(*)..")
                .should()
                .beFreeOfCycles()
                .check(MAIN);
        slices().matching(CORE + ".maintenance.(*)").should().beFreeOfCycles().check(MAIN);
    }

    @Test
    void onlyTheSinkUsesTheFacade() {
        noClasses()
                .that()
                .resideOutsideOfPackages(CORE, "..core.sink")
                .should()
                .dependOnClassesThat()
                .resideInAPackage(CORE)
                .check(MAIN);
    }

    @Test
    void writingDoesNotDependOnMaintenance() {
        noClasses()
                .that()
                .resideInAnyPackage("..write", "..commit", "..upsert", "..ddl")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("..maintenance..")
                .check(MAIN);
    }

    @Test
    void valuePackagesDoNoIo() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        "..types", "..vector", "..expression", "..metadata", "..partition")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("java.sql", "java.nio.file", CORE + ".io", "..catalog..")
                .check(MAIN);
    }

    @Test
    void embeddedDuckDbIsUsedThroughInterfaces() {
        noClasses()
                .that()
                .resideOutsideOfPackages("..core.duckdb", "..catalog.duckdb", "..driver")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("org.duckdb..", "org.apache.arrow..")
                .check(MAIN);
        classes()
                .that()
                .resideInAPackage("..core.duckdb")
                .should()
                .onlyHaveDependentClassesThat(
                        resideInAPackage("..core.duckdb").or(equivalentTo(Lake.class)))
                .check(MAIN);
    }

    @ParameterizedTest
    @ValueSource(strings = {"sqlite", "postgres", "duckdb"})
    void databasePackageIsUsedOnlyByTheUriParser(String database) {
        classes()
                .that()
                .resideInAPackage("..catalog." + database)
                .should()
                .onlyHaveDependentClassesThat(
                        resideInAPackage("..catalog." + database)
                                .or(equivalentTo(CatalogUri.class)))
                .check(MAIN);
    }

    @Test
    void arrowBridgeNeedsNothingFromTheClassLoaderOfAJob() {
        List<String> shared = List.of(CORE + ".duckdb.ArrowBridge", CORE + ".duckdb.ArrowExport");
        assertThat(shared)
                .flatMap(name -> MAIN.get(name).getDirectDependenciesFromSelf())
                .map(dependency -> dependency.getTargetClass().getName())
                .filteredOn(name -> name.startsWith(CORE))
                .isSubsetOf(shared);
    }
}
