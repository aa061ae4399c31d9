import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;
import javassist.bytecode.AccessFlag;
import javassist.bytecode.ClassFile;
import javassist.bytecode.MethodInfo;

/**
 * Copies the jar IN to OUT with only the declarations of its public API, which is all that japicmp
 * reads. It uses Javassist, which comes with japicmp.
 */
public final class Stubs {
  private static final String INTERNAL = ".*\\.internal\\..*|savedmodel\\.gateway\\.tfjava\\..*";
  private static final LocalDateTime ENTRY_TIME = LocalDateTime.of(2000, 1, 1, 0, 0);

  private Stubs() {}

  public static void main(String[] arguments) throws IOException {
    try (ZipFile in = new ZipFile(arguments[0]);
        ZipOutputStream out = new ZipOutputStream(Files.newOutputStream(Path.of(arguments[1])))) {
      Map<String, ClassFile> all = new TreeMap<>();
      for (ZipEntry entry : in.stream().toList()) {
        String name = entry.getName();
        if (name.equals("META-INF/MANIFEST.MF") || name.equals("module-info.class")) {
          begin(out, name);
          in.getInputStream(entry).transferTo(out);
        } else if (name.endsWith(".class")) {
          ClassFile type = new ClassFile(new DataInputStream(in.getInputStream(entry)));
          all.put(type.getName(), type);
        }
      }
      Map<String, ClassFile> kept = new TreeMap<>();
      all.keySet().stream().filter(name -> isApi(name, all)).forEach(name -> keep(name, all, kept));
      for (ClassFile type : kept.values()) {
        strip(type);
        begin(out, type.getName().replace('.', '/') + ".class");
        type.write(new DataOutputStream(out));
      }
    }
  }

  private static boolean isApi(String name, Map<String, ClassFile> all) {
    int nesting = name.lastIndexOf('$');
    return AccessFlag.isPublic(all.get(name).getAccessFlags())
        && !name.matches(INTERNAL)
        && (nesting < 0 || isApi(name.substring(0, nesting), all));
  }

  /** A class keeps its supertypes, hidden or not, since it inherits their public members. */
  private static void keep(String name, Map<String, ClassFile> all, Map<String, ClassFile> kept) {
    ClassFile type = all.get(name);
    if (type != null && kept.put(name, type) == null) {
      keep(type.getSuperclass(), all, kept);
      for (String each : type.getInterfaces()) {
        keep(each, all, kept);
      }
    }
  }

  private static void strip(ClassFile type) {
    type.getFields().removeIf(field -> isHidden(field.getAccessFlags()));
    type.getMethods().removeIf(method -> isHidden(method.getAccessFlags()));
    type.getMethods().forEach(MethodInfo::removeCodeAttribute);
    type.removeAttribute("BootstrapMethods");
    type.compact();
  }

  private static boolean isHidden(int flags) {
    return !AccessFlag.isPublic(flags) && !AccessFlag.isProtected(flags);
  }

  private static void begin(ZipOutputStream out, String name) throws IOException {
    ZipEntry entry = new ZipEntry(name);
    entry.setTimeLocal(ENTRY_TIME);
    out.putNextEntry(entry);
  }
}
