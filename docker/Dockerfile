# From the repository's root: docker build -f docker/Dockerfile -t flink-ducklake .
FROM maven:3.10-eclipse-temurin-25 AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/root/.m2 \
    mvn -B -ntp -pl connector -am package -DskipTests -DskipLint \
    && mvn -B -ntp -N dependency:copy -DoutputDirectory=jars \
        -Dartifact=org.apache.flink:flink-sql-connector-kafka:5.1.0-2.3 \
    && cp connector/target/flink-sql-connector-ducklake-*.jar jars/

FROM flink:2.3.0-scala_2.12-java17
COPY --from=build --chown=flink:flink /src/jars/ /opt/flink/lib/
# Flink ships the Prometheus reporter in plugins/; the build fails if that ever changes.
RUN mkdir plugins/s3-fs-hadoop \
    && ln -s /opt/flink/opt/flink-s3-fs-hadoop-*.jar plugins/s3-fs-hadoop/ \
    && ls -L plugins/s3-fs-hadoop/*.jar plugins/metrics-prometheus/*.jar
