import java.io.IOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.util.jar.JarFile;

/** Prints "class, tab, name, tab, declaration" for all that a jar offers under org.tensorflow. */
public final class Surface {
  /** Of the thousands of op classes, it takes those that the bridge has too. */
  private static final String LISTED =
      "org/tensorflow/((?!op/|internal/)[\\w/$]+|op/(Op|Ops|RawOp|Scope)"
          + "|op/core/(Constant|Placeholder|Variable)(\\$Options)?)\\.class";

  private Surface() {}

  public static void main(String[] args) throws IOException, ReflectiveOperationException {
    try (JarFile jar = new JarFile(args[0])) {
      for (String entry : jar.stream().map(Object::toString).toList()) {
        if (entry.matches(LISTED)) {
          String name = entry.replace(".class", "").replace('/', '.');
          Class<?> type = Class.forName(name, false, Surface.class.getClassLoader());
          if (isOffered(type)) {
            describe(type);
          }
        }
      }
    }
  }

  private static boolean isOffered(Class<?> type) {
    return type == null
        || (Modifier.isPublic(type.getModifiers()) && isOffered(type.getEnclosingClass()));
  }

  private static void describe(Class<?> type) throws IllegalAccessException {
    print(type, "", type.toGenericString() + " extends " + type.getGenericSuperclass());
    for (Type parent : type.getGenericInterfaces()) {
      print(type, "", "implements " + parent);
    }
    for (Constructor<?> constructor : type.getDeclaredConstructors()) {
      print(constructor, constructor.toGenericString() + constructor.isVarArgs());
    }
    for (Method method : type.getDeclaredMethods()) {
      print(method, method.toGenericString().replace("synchronized ", "") + method.isVarArgs());
    }
    for (Field field : type.getFields()) {
      boolean constant =
          Modifier.isStatic(field.getModifiers())
              && field.getName().startsWith("DEFAULT_")
              && field.getType() == String.class;
      print(field, field.toGenericString() + (constant ? " = " + field.get(null) : ""));
    }
  }

  private static void print(Member member, String declaration) {
    if (!member.isSynthetic()
        && (member.getModifiers() & (Modifier.PUBLIC | Modifier.PROTECTED)) != 0) {
      print(
          member.getDeclaringClass(),
          member instanceof Constructor ? "" : member.getName(),
          declaration);
    }
  }

  private static void print(Class<?> type, String name, String declaration) {
    System.out.println(type.getName() + "\t" + name + "\t" + declaration);
  }
}
