/** Kafka's tiered storage, for the topics of a mirror. */
package org.kmirror.kafka.tier;
