package org.kmirror.engine;

import java.util.Map;

/**
 * One sample of {@code docs/metrics.md}.
 *
 * @param counter it only rises; otherwise it is a gauge
 * @param labels whose values are not escaped
 * @param jmxName the whole ObjectName of its bean
 */
public record Metric(boolean counter, Map<String, String> labels, double value, String jmxName) {}
