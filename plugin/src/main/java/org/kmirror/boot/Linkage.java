package org.kmirror.boot;

import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Checks that Kafka has every member that the plug-in uses.
 *
 * <p>The JVM links a call only when it first runs, which may be in a failover. It never notices
 * that an override has ceased to override, which would leave the write gate open. So the build
 * lists all of them in {@code kmirror-members.txt}: see {@code plugin/tools/ListMembers.java}.
 */
final class Linkage {
  private final ClassLoader loader;
  private final Map<Class<?>, Set<String>> declared = new HashMap<>();

  private Linkage(ClassLoader loader) {
    this.loader = loader;
  }

  /** One line for each thing that is missing. */
  static List<String> findMissing(ClassLoader loader) throws IOException {
    String list;
    try (InputStream in = loader.getResourceAsStream("kmirror-members.txt")) {
      list = new String(in.readAllBytes(), StandardCharsets.UTF_8);
    }
    Linkage linkage = new Linkage(loader);
    List<String> missing = new ArrayList<>();
    for (String line : list.lines().toList()) {
      try {
        if (!linkage.holds(line.split(" "))) {
          missing.add(line);
        }
      } catch (ClassNotFoundException | LinkageError e) {
        missing.add(line + ": " + e);
      }
    }
    return missing;
  }

  /** A line is a class to initialise, or a class and one of its members. */
  private boolean holds(String[] line) throws ClassNotFoundException {
    boolean initialise = line.length == 1;
    Class<?> owner = Class.forName(line[0], initialise, loader);
    return initialise || has(owner, line[1]);
  }

  private boolean has(Class<?> type, String member) {
    if (declared.computeIfAbsent(type, Linkage::membersOf).contains(member)) {
      return true;
    }
    if (member.startsWith("<init>")) {
      return false;
    }
    for (Class<?> parent : type.getInterfaces()) {
      if (has(parent, member)) {
        return true;
      }
    }
    Class<?> parent = type.isInterface() ? Object.class : type.getSuperclass();
    return parent != null && has(parent, member);
  }

  private static Set<String> membersOf(Class<?> type) {
    Set<String> members = new HashSet<>();
    for (Field field : type.getDeclaredFields()) {
      members.add(field.getName() + ":" + field.getType().descriptorString());
    }
    for (Method method : type.getDeclaredMethods()) {
      members.add(signature(method.getName(), method.getReturnType(), method.getParameterTypes()));
    }
    for (Constructor<?> constructor : type.getDeclaredConstructors()) {
      members.add(signature("<init>", void.class, constructor.getParameterTypes()));
    }
    return members;
  }

  private static String signature(String name, Class<?> result, Class<?>[] parameters) {
    return name + ":" + MethodType.methodType(result, parameters).toMethodDescriptorString();
  }
}
