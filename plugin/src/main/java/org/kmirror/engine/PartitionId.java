package org.kmirror.engine;

/** A local partition, by its topic's name. */
public record PartitionId(String topic, int partition) {
  @Override
  public String toString() {
    return topic + "-" + partition;
  }
}
