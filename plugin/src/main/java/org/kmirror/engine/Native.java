package org.kmirror.engine;

import java.io.IOException;

/**
 * The functions of {@code plugin/native/}, each named after the one of the C API that it calls.
 * They throw a {@link HostException} where that fails. No handle may be used once it is destroyed.
 */
final class Native {
  private static boolean loaded;

  private Native() {}

  /** Loads the library, unless it is loaded. */
  static synchronized void load() {
    if (loaded) {
      return;
    }
    try {
      NativeLibrary.load();
    } catch (IOException | UnsatisfiedLinkError e) {
      throw new HostException(
          HostException.Kind.UNSUPPORTED,
          "cannot load kmirror's native library, which -Dkmirror.library=FILE may name: " + e,
          e);
    }
    // A file that was extracted from an earlier jar would misread this one's messages.
    if (!version().equals(Engine.version())) {
      throw new HostException(
          HostException.Kind.UNSUPPORTED,
          "the native library is of kmirror " + version() + ", and the jar of " + Engine.version());
    }
    loaded = true;
  }

  static native String version();

  static native long catalogLoad(byte[] values);

  static native void catalogDestroy(long catalog);

  static native long catalogVersion(long catalog);

  static native byte[] catalogMirrors(long catalog);

  static native byte[] catalogTopics(long catalog, byte[] mirror);

  static native int catalogGate(long catalog, byte[] topic);

  static native int catalogGuard(long catalog, byte[] topic);

  static native int catalogCleanup(long catalog, byte[] topic);

  static native boolean catalogIsObsolete(long catalog, byte[] record);

  static native long engineCreate(HostCalls calls, byte[] host);

  static native void engineDestroy(long engine);

  static native boolean onEngineThread();

  static native void onCatalog(long engine, long catalog);

  static native void onLeadership(long engine, byte[] arguments);

  static native void onLeadershipLost(long engine, byte[] arguments);

  static native void onCommitted(long engine, byte[] arguments);

  static native void onSyncRole(long engine, byte[] arguments);

  static native void onRateShare(long engine, byte[] arguments);

  static native void handleAdmin(long engine, byte[] request, Caller caller);

  static native void collectMetrics(long engine, Caller caller);

  static native void fail(long token, byte[] error);

  static native void complete(long token, byte[] nothing);

  /** Takes the bytes themselves, not a message. */
  static native void completeBytes(long token, byte[] bytes);

  static native void completeDescription(long token, byte[] answer);

  static native void completeAppend(long token, byte[] answer);

  static native void completeOffset(long token, byte[] answer);

  static native void completeProducers(long token, byte[] answer);

  static native void completeBrokers(long token, byte[] answer);

  static native void completeTransactions(long token, byte[] answer);

  static native void completeTails(long token, byte[] answer);

  static native void completeCleanup(long token, byte[] answer);

  static native void completeTopic(long token, byte[] answer);

  static native void completeGroups(long token, byte[] answer);

  static native void completeStoredOffsets(long token, byte[] answer);

  static native void completeResources(long token, byte[] answer);

  static native void completeSettings(long token, byte[] answer);

  static native void completeAcls(long token, byte[] answer);

  static native void completeQuotas(long token, byte[] answer);

  static native void completeScramUsers(long token, byte[] answer);

  static native void completeFreeSpace(long token, byte[] answer);

  static native void completeAnswers(long token, byte[] answer);

  static native void completeTexts(long token, byte[] answer);
}
