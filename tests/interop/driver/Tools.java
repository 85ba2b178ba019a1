import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.utils.internals.Exit;

/** Runs the main classes of Kafka's command-line tools in this JVM. */
final class Tools {
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private final ByteArrayOutputStream err = new ByteArrayOutputStream();
  private Integer status;

  /** Unwinds a tool that asks to exit. */
  private static final class Exited extends Error {
    private static final long serialVersionUID = 1;
  }

  Tools() {
    // Scala remembers the streams that it first sees, so they are replaced once and for all.
    System.setOut(new PrintStream(out, true, StandardCharsets.UTF_8));
    System.setErr(new PrintStream(err, true, StandardCharsets.UTF_8));
    Exit.setExitProcedure(this::exit);
  }

  private void exit(int code, String message) {
    // A tool may catch Exited and exit again. A real process would have ended the first time.
    if (status == null) {
      status = code;
    }
    throw new Exited();
  }

  Map<String, Object> run(String main, List<String> arguments) throws Exception {
    out.reset();
    err.reset();
    status = null;
    Object argv = arguments.toArray(new String[0]);
    try {
      Class.forName(main).getMethod("main", String[].class).invoke(null, argv);
    } catch (InvocationTargetException e) {
      if (!(e.getCause() instanceof Exited)) {
        e.getCause().printStackTrace();
        status = 1;
      }
    }
    return Map.of(
        "status", status == null ? 0 : status,
        "out", out.toString(StandardCharsets.UTF_8),
        "err", err.toString(StandardCharsets.UTF_8));
  }
}
