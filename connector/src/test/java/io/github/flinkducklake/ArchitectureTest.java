package io.github.flinkducklake;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.github.flinkducklake.sink.DuckLakeSink;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.junit.jupiter.api.Test;

/** Checks the connector's package rules of docs/architecture.md. */
class ArchitectureTest {
    private static final String ROOT = "io.github.flinkducklake.";
    private static final JavaClasses MAIN =
            new ClassFileImporter()
                    .importUrl(
                            DuckLakeSink.class.getProtectionDomain().getCodeSource().getLocation())
                    .that(
                            JavaClass.Predicates.resideOutsideOfPackages(
                                    ROOT + "core..", ROOT + "cli"));

    @Test
    void packagesHaveNoCycles() {
        slices().matching(ROOT + "(**)").should().beFreeOfCycles().check(MAIN);
    }

    @Test
    void connectorUsesNeitherDatabasesNorTheCommandLine() {
        noClasses()
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "..core.catalog.*", "..core.duckdb", "..core.driver", ROOT + "cli")
                .check(MAIN);
    }

    @Test
    void publicClassesAreListedApiOrInternal() {
        assertThat(MAIN)
                .filteredOn(type -> type.isAnnotatedWith(PublicEvolving.class))
                .map(JavaClass::getSimpleName)
                .containsExactlyInAnyOrder(
                        "DuckLakeSink",
                        "DuckLakeSinkBuilder",
                        "DuckLakeOptions",
                        "DuckLakeMaintenance",
                        "LakeBuilder",
                        "MaintenanceMode",
                        "MaintenanceResult",
                        "ConnectionBuilder",
                        "DuckLakeSource",
                        "DuckLakeSourceBuilder");
        classes()
                .that()
                .arePublic()
                .and()
                .areTopLevelClasses()
                .should()
                .beAnnotatedWith(PublicEvolving.class)
                .orShould()
                .beAnnotatedWith(Internal.class)
                .check(MAIN);
    }
}
