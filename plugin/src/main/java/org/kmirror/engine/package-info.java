/**
 * The plug-in's binding of the C API, with nothing of Kafka in it. Like the rest of the jar it is
 * no public API: any release may change it.
 *
 * <p>A host implements {@link LogStore} and {@link MetadataLog}, and what it can of {@link
 * SyncTarget}, {@link Cluster} and {@link Observer}. It then starts an {@link Engine}.
 *
 * <p>The engine calls those interfaces on its own thread, so no method may block. A future may be
 * completed on any thread, also after the engine is closed, and must be completed in the end: it
 * holds native memory until then. To fail a call, fail its future with a {@link HostException}, or
 * throw one. Any other exception counts as {@link HostException.Kind#FAILED}. A method that takes a
 * list answers each item, in the same order, or fails as a whole.
 *
 * <p>An offset or an epoch of -1 means "none". The C++ headers in {@code mirror_lib/} state each
 * contract in full.
 */
package org.kmirror.engine;
