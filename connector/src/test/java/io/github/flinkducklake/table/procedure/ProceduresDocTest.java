package io.github.flinkducklake.table.procedure;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.annotation.ArgumentHint;
import org.apache.flink.table.annotation.ProcedureHint;
import org.apache.flink.table.procedures.Procedure;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.junit.jupiter.api.Test;

/** Checks that the reference names every procedure, argument and result column. */
class ProceduresDocTest {
    private static final Path PAGE = Path.of("../docs/reference/procedures.md");

    @Test
    void referenceNamesEveryProcedureArgumentAndColumn() throws IOException {
        ClassLoader loader = getClass().getClassLoader();
        Map<String, Procedure> procedures =
                Procedures.createAll(
                        new ProcedureEnvironment("lake", new Configuration(), loader),
                        (options, context, rows) -> new DiscardingSink<>());
        // Skip the introduction, which names some procedures.
        List<String> sections = Stream.of(Files.readString(PAGE).split("\n## ")).skip(1).toList();

        assertThat(procedures).isNotEmpty();
        procedures.forEach((name, procedure) -> {
            Method call =
                    Stream.of(procedure.getClass().getMethods())
                            .filter(method -> method.getName().equals("call"))
                            .findFirst()
                            .orElseThrow();
            String resultType = call.getAnnotation(ProcedureHint.class).output().value();
            List<String> names =
                    new ArrayList<>(
                            LogicalTypeChecks.getFieldNames(
                                    LogicalTypeParser.parse(resultType, loader)));
            // The first parameter is the ProcedureContext.
            Stream.of(call.getParameters())
                    .skip(1)
                    .forEach(parameter ->
                            names.add(parameter.getAnnotation(ArgumentHint.class).name()));

            assertThat(sections)
                    .as("the section on %s", name)
                    .filteredOn(section -> section.contains("`" + name + "`"))
                    .singleElement()
                    .asString()
                    .contains(names.stream().map(each -> "`" + each + "`").toList());
        });
    }
}
