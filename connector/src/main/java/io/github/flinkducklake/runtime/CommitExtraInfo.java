package io.github.flinkducklake.runtime;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.github.flinkducklake.core.util.JsonUtil;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.JobInfo;

/** Creates the {@code commit_extra_info} JSON that identifies a snapshot's Flink job. */
@Internal
public final class CommitExtraInfo {
    private CommitExtraInfo() {}

    public static String toJson(JobInfo job) {
        return describeJob(job).toString();
    }

    public static String toJson(JobInfo job, long checkpointId) {
        return describeJob(job).put("checkpoint_id", checkpointId).toString();
    }

    private static ObjectNode describeJob(JobInfo job) {
        ObjectNode json = JsonUtil.MAPPER.createObjectNode();
        return json.put("job_id", job.getJobId().toString()).put("job_name", job.getJobName());
    }
}
