package org.kmirror.kafka.broker;

import com.yammer.metrics.core.Gauge;
import com.yammer.metrics.core.Meter;
import com.yammer.metrics.core.MetricName;
import com.yammer.metrics.core.MetricsRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.DoubleConsumer;
import java.util.stream.Collectors;
import javax.management.MalformedObjectNameException;
import javax.management.ObjectName;
import org.apache.kafka.server.metrics.KafkaYammerMetrics;
import org.kmirror.engine.Engine;
import org.kmirror.engine.Metric;
import org.slf4j.LoggerFactory;

/**
 * The engine's metrics in Kafka's own registry, which gives them to JMX and to every reporter. They
 * are copies, so reading one never waits for the engine.
 */
final class Beans {
  private static final long REFRESH_SECONDS = 2;

  private record Bean(MetricName name, DoubleConsumer update) {}

  private final Engine engine;
  private final MetricsRegistry registry = KafkaYammerMetrics.defaultRegistry();
  private Map<String, Bean> beans = new HashMap<>();

  Beans(Engine engine) {
    this.engine = engine;
  }

  /** Keeps them current until the executor, which has one thread, is shut down. */
  void refreshOn(ScheduledExecutorService executor) {
    executor.scheduleWithFixedDelay(
        () -> engine.metrics().thenAcceptAsync(this::show, executor),
        0,
        REFRESH_SECONDS,
        TimeUnit.SECONDS);
  }

  private void show(List<Metric> metrics) {
    Map<String, Bean> gone = beans;
    beans = new HashMap<>();
    for (Metric metric : metrics) {
      try {
        Bean bean = gone.remove(metric.jmxName());
        bean = bean == null ? register(metric) : bean;
        bean.update().accept(metric.value());
        beans.put(metric.jmxName(), bean);
      } catch (MalformedObjectNameException e) {
        LoggerFactory.getLogger(Beans.class).warn("No bean for {}", metric.jmxName(), e);
      }
    }
    gone.values().forEach(bean -> registry.removeMetric(bean.name()));
  }

  private Bean register(Metric metric) throws MalformedObjectNameException {
    MetricName name = nameOf(metric);
    if (metric.counter()) {
      Meter meter = registry.newMeter(name, name.getName(), TimeUnit.SECONDS);
      return new Bean(name, value -> meter.mark((long) value - meter.count()));
    }
    Sample sample = new Sample(metric.value());
    registry.newGauge(name, sample);
    return new Bean(name, value -> sample.value = value);
  }

  /** Reporters other than JMX read the labels from the scope, which Kafka spells with dots. */
  private static MetricName nameOf(Metric metric) throws MalformedObjectNameException {
    ObjectName bean = new ObjectName(metric.jmxName());
    String scope =
        metric.labels().entrySet().stream()
            .map(label -> label.getKey() + "." + label.getValue().replace('.', '_'))
            .collect(Collectors.joining("."));
    return new MetricName(
        bean.getDomain(),
        bean.getKeyProperty("type"),
        bean.getKeyProperty("name"),
        scope.isEmpty() ? null : scope,
        metric.jmxName());
  }

  private static final class Sample extends Gauge<Double> {
    private volatile double value;

    Sample(double value) {
      this.value = value;
    }

    @Override
    public Double value() {
      return value;
    }
  }
}
