import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Reads the start of a class file: section 4.4 of the JVM's specification. Java 17 has no API. */
final class ConstantPool {
  /** A field, method or constructor that a class uses. */
  record Reference(String owner, String name, String descriptor) {}

  private ConstantPool() {}

  static List<Reference> referencesOf(Path file) throws IOException {
    DataInputStream in = new DataInputStream(new ByteArrayInputStream(Files.readAllBytes(file)));
    in.skipNBytes(8);
    int count = in.readUnsignedShort();
    String[] text = new String[count];
    int[] first = new int[count];
    int[] second = new int[count];
    List<Integer> members = new ArrayList<>();
    for (int i = 1; i < count; i++) {
      int tag = in.readUnsignedByte();
      switch (tag) {
        case 1 -> text[i] = in.readUTF();
        case 7, 8, 16 -> first[i] = in.readUnsignedShort(); // Class, String, MethodType
        case 15 -> in.skipNBytes(3); // MethodHandle
        case 5, 6 -> { // Long and Double, which take two places
          in.skipNBytes(8);
          i++;
        }
        case 3, 4, 9, 10, 11, 12, 17, 18 -> {
          first[i] = in.readUnsignedShort();
          second[i] = in.readUnsignedShort();
        }
        default -> throw new IOException(file + " has a constant of the unknown kind " + tag);
      }
      if (tag >= 9 && tag <= 11) { // Fieldref, Methodref, InterfaceMethodref
        members.add(i);
      }
    }
    return members.stream()
        .map(
            i ->
                new Reference(
                    text[first[first[i]]].replace('/', '.'),
                    text[first[second[i]]],
                    text[second[second[i]]]))
        .toList();
  }
}
