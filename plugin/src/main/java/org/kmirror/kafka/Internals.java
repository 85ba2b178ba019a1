package org.kmirror.kafka;

import java.lang.reflect.InvocationTargetException;
import java.util.Arrays;

/**
 * Access to the members of Kafka that are not public.
 *
 * <p>Keep each in a static final field. Start-up initialises every class of the plug-in, so a
 * member that this release of Kafka lacks then stops the node, by name, before it serves anything.
 */
public final class Internals {
  private Internals() {}

  /** The field that {@code owner} declares, whose type must be {@code type} or a subtype. */
  public static <T> Field<T> field(Class<?> owner, String name, Class<? super T> type) {
    try {
      java.lang.reflect.Field field = owner.getDeclaredField(name);
      if (type.isAssignableFrom(field.getType())) {
        field.setAccessible(true);
        return new Field<>(field);
      }
    } catch (NoSuchFieldException e) {
      // Reported below, like a field of another type.
    }
    throw new NoSuchFieldError(type.getName() + " " + owner.getName() + "." + name);
  }

  /** The method that {@code owner} declares, which must return {@code result} or a subtype. */
  public static <T> Method<T> method(
      Class<?> owner, String name, Class<? super T> result, Class<?>... parameters) {
    try {
      java.lang.reflect.Method method = owner.getDeclaredMethod(name, parameters);
      if (result.isAssignableFrom(method.getReturnType())) {
        method.setAccessible(true);
        return new Method<>(method);
      }
    } catch (NoSuchMethodException e) {
      // Reported below, like a method with another result.
    }
    throw new NoSuchMethodError(result.getName() + " " + owner.getName() + "." + name);
  }

  /**
   * The same for a method whose last parameter Kafka has added in 4.3. Call it with all its
   * arguments: an older release does not get the last.
   */
  public static <T> Method<T> grownMethod(
      Class<?> owner, String name, Class<? super T> result, Class<?>... parameters) {
    try {
      return method(owner, name, result, parameters);
    } catch (NoSuchMethodError older) {
      return method(owner, name, result, Arrays.copyOf(parameters, parameters.length - 1));
    }
  }

  /** A class that is not public. */
  public static Class<?> type(String name) {
    try {
      return Class.forName(name, false, Internals.class.getClassLoader());
    } catch (ClassNotFoundException e) {
      throw new NoClassDefFoundError(name);
    }
  }

  /** A field of one of Kafka's classes. */
  public static final class Field<T> {
    private final java.lang.reflect.Field field;

    private Field(java.lang.reflect.Field field) {
      this.field = field;
    }

    /** As it is declared. */
    public Class<?> type() {
      return field.getType();
    }

    /** Its value in {@code owner}. */
    @SuppressWarnings("unchecked")
    public T get(Object owner) {
      try {
        return (T) field.get(owner);
      } catch (IllegalAccessException e) {
        throw new IllegalStateException(e);
      }
    }

    /** Replaces its value in {@code owner}, even if it is final. */
    public void set(Object owner, T value) {
      try {
        field.set(owner, value);
      } catch (IllegalAccessException e) {
        throw new IllegalStateException(e);
      }
    }
  }

  /** A method of one of Kafka's classes. */
  public static final class Method<T> {
    private final java.lang.reflect.Method method;

    private Method(java.lang.reflect.Method method) {
      this.method = method;
    }

    /** Whether it is the method that a proxy was asked for. */
    public boolean is(java.lang.reflect.Method other) {
      return method.equals(other);
    }

    /** Calls it on {@code owner}. An unchecked exception passes through as it is. */
    @SuppressWarnings("unchecked")
    public T call(Object owner, Object... arguments) {
      try {
        return (T) method.invoke(owner, Arrays.copyOf(arguments, method.getParameterCount()));
      } catch (InvocationTargetException e) {
        if (e.getCause() instanceof RuntimeException cause) {
          throw cause;
        }
        if (e.getCause() instanceof Error cause) {
          throw cause;
        }
        throw new IllegalStateException(e.getCause());
      } catch (IllegalAccessException e) {
        throw new IllegalStateException(e);
      }
    }
  }
}
