<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars of one Apache Kafka release. tools/fetch-kafka selects the release and its profile. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>kmirror</groupId>
  <artifactId>kafka-release</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <properties>
    <scala.version>2.13</scala.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_${scala.version}</artifactId>
      <version>${kafka.version}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>1.7.36</version>
    </dependency>
  </dependencies>

  <profiles>
    <profile>
      <id>tools</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.kafka</groupId>
          <artifactId>kafka-tools</artifactId>
          <version>${kafka.version}</version>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>streams</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.kafka</groupId>
          <artifactId>kafka-streams</artifactId>
          <version>${kafka.version}</version>
          <exclusions>
            <!-- It is larger than all the rest, and the tests keep their state in memory. -->
            <exclusion>
              <groupId>org.rocksdb</groupId>
              <artifactId>rocksdbjni</artifactId>
            </exclusion>
          </exclusions>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>mirror-maker</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.kafka</groupId>
          <artifactId>connect-mirror</artifactId>
          <version>${kafka.version}</version>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>tiered</id>
      <dependencies>
        <!-- Kafka's own tests keep a remote tier in a local folder. -->
        <dependency>
          <groupId>org.apache.kafka</groupId>
          <artifactId>kafka-storage</artifactId>
          <version>${kafka.version}</version>
          <classifier>test</classifier>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>oldest</id>
      <properties>
        <scala.version>2.12</scala.version>
      </properties>
      <dependencies>
        <!-- Kafka 2.1's own ZooKeeper client cannot connect on JDK 17. -->
        <dependency>
          <groupId>org.apache.zookeeper</groupId>
          <artifactId>zookeeper</artifactId>
          <version>3.5.9</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
