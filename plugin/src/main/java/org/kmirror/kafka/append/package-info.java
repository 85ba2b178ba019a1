/**
 * What it takes for one of Kafka's logs to hold copied batches: its limits, its leader epochs and
 * its producers. None of it knows of leadership or of mirrors.
 */
package org.kmirror.kafka.append;
