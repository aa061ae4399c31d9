import java.io.File;
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** JAR CLASSPATH: prints one line for each fact about the jar that a program may rely on. */
public final class ListApi {
  private static final Set<String> LINES = new TreeSet<>();

  private ListApi() {}

  private static String names(Type[] types) {
    return Arrays.stream(types).map(Type::getTypeName).collect(Collectors.joining(", "));
  }

  private static void addSupertypes(String name, Class<?> type) {
    List<Class<?>> parents = new ArrayList<>(List.of(type.getInterfaces()));
    if (type.getSuperclass() != null) {
      parents.add(type.getSuperclass());
    }
    for (Class<?> parent : parents) {
      if (Modifier.isPublic(parent.getModifiers()) && parent != Object.class) {
        LINES.add(name + " is a " + parent.getName());
      }
      addSupertypes(name, parent);
    }
  }

  private static void add(Class<?> type) {
    String name = type.getName();
    LINES.add(name + (type.isInterface() ? " is an interface" : " is a class"));
    if (!Modifier.isFinal(type.getModifiers()) && !type.isSealed()) {
      LINES.add(name + " can be extended");
    }
    addSupertypes(name, type);
    for (Constructor<?> each : type.getConstructors()) {
      LINES.add(name + "#new(" + names(each.getGenericParameterTypes()) + ")");
    }
    for (Field each : type.getFields()) {
      if (each.getDeclaringClass() == type) {
        LINES.add(name + "#" + each.getName() + ": " + each.getGenericType().getTypeName());
      }
    }
    Set<String> abstracts = new TreeSet<>();
    // The methods of a superclass that is not public count as this class's own.
    Class<?> owner = type;
    do {
      for (Method each : owner.getDeclaredMethods()) {
        if (Modifier.isPublic(each.getModifiers()) && !each.isSynthetic()) {
          LINES.add(
              "%s#%s(%s): %s%s%s"
                  .formatted(
                      name,
                      each.getName(),
                      names(each.getGenericParameterTypes()),
                      Modifier.isStatic(each.getModifiers()) ? "static " : "",
                      each.getGenericReturnType().getTypeName(),
                      each.getExceptionTypes().length == 0
                          ? ""
                          : " throws " + names(each.getExceptionTypes())));
          if (Modifier.isAbstract(each.getModifiers())) {
            abstracts.add(each.getName());
          }
        }
      }
      owner = owner.getSuperclass();
    } while (owner != null && !Modifier.isPublic(owner.getModifiers()));
    if (type.isInterface() && !type.isSealed()) {
      LINES.add(name + " requires " + abstracts);
    }
  }

  public static void main(String[] arguments) throws Exception {
    List<URL> urls = new ArrayList<>();
    for (String entry : String.join(":", arguments).split(":", -1)) {
      urls.add(new File(entry).toURI().toURL());
    }
    ModuleDescriptor module =
        ModuleFinder.of(Path.of(arguments[0])).findAll().iterator().next().descriptor();
    LINES.add("module " + module.name());
    try (URLClassLoader loader = new URLClassLoader(urls.toArray(URL[]::new));
        ZipFile jar = new ZipFile(arguments[0])) {
      for (String file : jar.stream().map(ZipEntry::getName).toList()) {
        if (file.endsWith(".class") && !file.contains("-") && !file.contains("/internal/")) {
          Class<?> type =
              Class.forName(file.replace(".class", "").replace('/', '.'), false, loader);
          boolean isExported =
              module.isAutomatic()
                  || module.exports().stream()
                      .anyMatch(each -> each.source().equals(type.getPackageName()));
          if (isExported && Modifier.isPublic(type.getModifiers())) {
            add(type);
          }
        }
      }
    }
    LINES.forEach(System.out::println);
  }
}
