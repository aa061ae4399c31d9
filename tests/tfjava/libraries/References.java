import java.io.DataInputStream;
import java.io.IOException;
import java.lang.invoke.MethodType;
import java.lang.reflect.Executable;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Prints "user, tab, class, tab, member, tab, outcome" for each reference to org.tensorflow in the
 * constant pools of a jar, and for the linking of each of its classes.
 */
final class References {
  private static final Pattern NAMED = Pattern.compile("(?<=^|L)org/tensorflow/[\\w/$]+");
  private static final int TEXT = 1;
  private static final int FIELD = 9;
  private static final int INTERFACE_METHOD = 11;

  private record Constant(int tag, String text, int first, int second) {}

  private References() {}

  public static void main(String[] args) throws IOException {
    try (JarFile jar = new JarFile(args[0])) {
      for (JarEntry entry : jar.stream().filter(e -> e.getName().endsWith(".class")).toList()) {
        String user = entry.getName().replace(".class", "");
        try (DataInputStream in = new DataInputStream(jar.getInputStream(entry))) {
          scan(user, pool(in));
        }
        // Serialisation does this, which verifies the class and loads the types of its members.
        report(
            user,
            user,
            "",
            () ->
                load(user).getDeclaredMethods().length + load(user).getDeclaredFields().length
                    >= 0);
      }
    }
  }

  private static List<Constant> pool(DataInputStream in) throws IOException {
    Constant other = new Constant(0, "", 0, 0);
    List<Constant> pool = new ArrayList<>(List.of(other));
    in.skipNBytes(8);
    for (int count = in.readUnsignedShort(); pool.size() < count; ) {
      int tag = in.readByte();
      switch (tag) {
        case TEXT -> pool.add(new Constant(tag, in.readUTF(), 0, 0));
        case 7, 8, 16, 19, 20 -> pool.add(new Constant(tag, "", in.readUnsignedShort(), 0));
        case 15 -> pool.add(new Constant(tag, "", in.readByte(), in.readUnsignedShort()));
        case 5, 6 -> {
          in.skipNBytes(8);
          pool.addAll(List.of(other, other));
        }
        default -> pool.add(new Constant(tag, "", in.readUnsignedShort(), in.readUnsignedShort()));
      }
    }
    return pool;
  }

  private static void scan(String user, List<Constant> pool) {
    for (Constant each : pool) {
      for (var found : NAMED.matcher(each.text).results().toList()) {
        report(user, found.group(), "", () -> load(found.group()) != null);
      }
      if (each.tag >= FIELD && each.tag <= INTERFACE_METHOD) {
        String owner = pool.get(pool.get(each.first).first).text;
        String name = pool.get(pool.get(each.second).first).text;
        String type = pool.get(pool.get(each.second).second).text;
        if (owner.startsWith("org/tensorflow/")) {
          report(user, owner, name, () -> has(load(owner), each.tag, name, type));
        }
      }
    }
  }

  private static boolean has(Class<?> owner, int tag, String name, String type)
      throws NoSuchFieldException {
    if (tag == FIELD) {
      return owner.getField(name).getType().descriptorString().equals(type);
    }
    Stream<Executable> all =
        Stream.of(owner.getMethods(), owner.getConstructors(), Object.class.getMethods())
            .flatMap(Stream::of);
    return owner.isInterface() == (tag == INTERFACE_METHOD)
        && all.map(References::described).anyMatch((name + type)::equals);
  }

  private static String described(Executable member) {
    Class<?> result = member instanceof Method method ? method.getReturnType() : void.class;
    return (member instanceof Method ? member.getName() : "<init>")
        + MethodType.methodType(result, member.getParameterTypes()).descriptorString();
  }

  private static Class<?> load(String name) throws ClassNotFoundException {
    return Class.forName(name.replace('/', '.'), false, References.class.getClassLoader());
  }

  private interface Check {
    boolean passes() throws ReflectiveOperationException;
  }

  private static void report(String user, String owner, String member, Check check) {
    boolean passes;
    try {
      passes = check.passes();
    } catch (ReflectiveOperationException | LinkageError e) {
      passes = false;
    }
    System.out.println(String.join("\t", user, owner, member, passes ? "found" : "missing"));
  }
}
