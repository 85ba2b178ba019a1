package org.kmirror.engine;

import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The other nodes of a host that has several. Both calls complete within a bounded time. */
public interface Cluster {
  /**
   * Gives the request to {@link Engine#handleAdmin} of every other engine, with a broker's rights.
   * Allows each 30 s. Completes with each one's answer or error, in any order.
   */
  CompletableFuture<List<Result<byte[]>>> callOtherEngines(byte[] request);

  /**
   * One sentence for each reason why the cluster cannot keep clients from writing to a mirror, such
   * as a node that runs no engine. While there is one, a start is refused and a describe warns.
   */
  CompletableFuture<List<String>> findHazards();
}
