import java.io.IOException;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Prints what the classes in a folder need of Kafka, for {@code org.kmirror.boot.Linkage}.
 *
 * <p>A line is {@code CLASS NAME:DESCRIPTOR}, for a member that they use or override, or {@code
 * CLASS}, for one of theirs to initialise. The folder and Kafka must be on the class path.
 */
public final class ListMembers {
  private static final Pattern KAFKA =
      Pattern.compile("(kafka|org\\.apache\\.kafka|scala|com\\.yammer)\\..*");

  private final SortedSet<String> lines = new TreeSet<>();

  private ListMembers() {}

  /** Takes the folder. */
  public static void main(String[] arguments) throws IOException, ClassNotFoundException {
    Path folder = Path.of(arguments[0]);
    List<Path> files;
    try (Stream<Path> all = Files.walk(folder)) {
      files = all.filter(file -> file.toString().endsWith(".class")).toList();
    }
    ListMembers members = new ListMembers();
    for (Path file : files) {
      String name = folder.relativize(file).toString().replace(".class", "").replace('/', '.');
      members.addReferences(name, file);
      if (extendsKafka(name)) {
        members.lines.add(name);
        members.addOverrides(load(name), load(name));
      }
    }
    members.lines.forEach(System.out::println);
  }

  private void addReferences(String name, Path file) throws IOException, ClassNotFoundException {
    for (ConstantPool.Reference reference : ConstantPool.referencesOf(file)) {
      String owner = reference.owner();
      if (owner.equals("org.kmirror.kafka.Internals")) {
        lines.add(name);
      } else if (KAFKA.matcher(owner).matches() || extendsKafka(owner)) {
        lines.add(owner + " " + reference.name() + ":" + reference.descriptor());
      }
    }
  }

  private void addOverrides(Class<?> ours, Class<?> ancestor) {
    if (KAFKA.matcher(ancestor.getName()).matches()) {
      List<String> own = Stream.of(ours.getDeclaredMethods()).map(ListMembers::signature).toList();
      Stream.of(ancestor.getDeclaredMethods())
          .map(ListMembers::signature)
          .filter(signature -> own.contains(signature) && !signature.startsWith("lambda$"))
          .forEach(signature -> lines.add(ancestor.getName() + " " + signature));
    }
    parentsOf(ancestor).forEach(parent -> addOverrides(ours, parent));
  }

  /** Whether this is a class of the plug-in that extends or implements one of Kafka's. */
  private static boolean extendsKafka(String name) throws ClassNotFoundException {
    return name.startsWith("org.kmirror.kafka.") && descendsFromKafka(load(name));
  }

  private static boolean descendsFromKafka(Class<?> type) {
    return KAFKA.matcher(type.getName()).matches()
        || parentsOf(type).anyMatch(ListMembers::descendsFromKafka);
  }

  private static Stream<Class<?>> parentsOf(Class<?> type) {
    return Stream.concat(Stream.ofNullable(type.getSuperclass()), Stream.of(type.getInterfaces()));
  }

  private static String signature(Method method) {
    MethodType type = MethodType.methodType(method.getReturnType(), method.getParameterTypes());
    return method.getName() + ":" + type.toMethodDescriptorString();
  }

  private static Class<?> load(String name) throws ClassNotFoundException {
    return Class.forName(name, false, ListMembers.class.getClassLoader());
  }
}
