/**
 * The copies that a leader keeps of the records that it truncates, as files in its log
 * directories. {@link Tails} is the way in.
 */
package org.kmirror.kafka.tails;
