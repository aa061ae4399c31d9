/**
 * Runs the host in another process, and talks to it over that process's standard input and output.
 * The near side is the application's JVM, and is plain Java. The far side is an ordinary gateway.
 * It is not exported, and may change in any release.
 */
@NullMarked
package savedmodel.gateway.internal.process;

import org.jspecify.annotations.NullMarked;
