package io.github.flinkducklake.core.util;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.ObjectMapper;

/** Reads and writes JSON. Null properties are omitted. */
public final class JsonUtil {
    public static final ObjectMapper MAPPER =
            new ObjectMapper().setDefaultPropertyInclusion(JsonInclude.Include.NON_NULL);

    private JsonUtil() {}

    public static String toJson(Object value) {
        return MAPPER.valueToTree(value).toString();
    }
}
