/** A broker's several log directories: which are online, and the moves of replicas between them. */
package org.kmirror.kafka.disks;
