import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.AlterConfigPolicy;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses flush.ms, and a second replica of a topic whose name ends in "cheap". */
public final class StrictPolicy implements AlterConfigPolicy, CreateTopicPolicy {
  @Override
  public void validate(AlterConfigPolicy.RequestMetadata request) {
    if (request.configs().containsKey("flush.ms")) {
      throw new PolicyViolationException("nobody flushes here");
    }
  }

  @Override
  public void validate(CreateTopicPolicy.RequestMetadata request) {
    Short replicas = request.replicationFactor();
    if (request.topic().endsWith("cheap") && replicas != null && replicas > 1) {
      throw new PolicyViolationException("one replica will do");
    }
  }

  @Override
  public void configure(Map<String, ?> settings) {}

  @Override
  public void close() {}
}
