import com.fasterxml.jackson.databind.JsonNode;
import com.sun.tools.attach.VirtualMachine;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import javax.management.InstanceNotFoundException;
import javax.management.MBeanAttributeInfo;
import javax.management.MBeanServerConnection;
import javax.management.ObjectName;
import javax.management.remote.JMXConnector;
import javax.management.remote.JMXConnectorFactory;
import javax.management.remote.JMXServiceURL;

/** Reads the beans of another JVM, in which it first starts the agent. */
final class DrivenJmx implements Driver.Client {
  private final JMXConnector connector;

  DrivenJmx(Map<String, String> settings) throws Exception {
    String prefix = "com.sun.management.jmxremote.";
    Properties agent = new Properties();
    agent.put(prefix + "host", settings.get("host"));
    agent.put(prefix + "port", settings.get("port"));
    agent.put(prefix + "rmi.port", settings.get("port"));
    agent.put(prefix + "authenticate", "false");
    agent.put(prefix + "ssl", "false");
    VirtualMachine machine = VirtualMachine.attach(settings.get("pid"));
    try {
      machine.startManagementAgent(agent);
    } finally {
      machine.detach();
    }
    String address = settings.get("host") + ":" + settings.get("port");
    var url = new JMXServiceURL("service:jmx:rmi:///jndi/rmi://" + address + "/jmxrmi");
    connector = JMXConnectorFactory.connect(url);
  }

  /** The attributes of each bean that matches a pattern, by its canonical name. */
  @Override
  public Object run(String action, JsonNode command) throws Exception {
    MBeanServerConnection server = connector.getMBeanServerConnection();
    Map<String, Map<String, Object>> beans = new HashMap<>();
    for (ObjectName name : server.queryNames(new ObjectName(command.get("like").asText()), null)) {
      Map<String, Object> attributes = new HashMap<>();
      try {
        for (MBeanAttributeInfo attribute : server.getMBeanInfo(name).getAttributes()) {
          attributes.put(attribute.getName(), server.getAttribute(name, attribute.getName()));
        }
        beans.put(name.getCanonicalName(), attributes);
      } catch (InstanceNotFoundException expected) {
        // It has been removed since the query.
      }
    }
    return beans;
  }

  @Override
  public void close() {
    try {
      connector.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
