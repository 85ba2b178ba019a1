package org.kmirror.kafka.broker;

import java.util.concurrent.CompletableFuture;
import org.kmirror.kafka.rpc.Call;
import org.kmirror.kafka.sync.Peers;

/** Carries the sync target's calls to other nodes. */
record SyncCalls(Nodes nodes) implements Peers {
  @Override
  public CompletableFuture<byte[]> callBroker(int id, byte[] request) {
    return nodes.callBroker(id, Call.SYNC, request);
  }

  @Override
  public CompletableFuture<byte[]> callController(byte[] request) {
    return nodes.callController(Call.SYNC, request);
  }
}
