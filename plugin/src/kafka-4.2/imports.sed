# The sources import these classes from where Kafka 4.3 has moved them.
s/^import org\.apache\.kafka\.common\.record\.internal\./import org.apache.kafka.common.record./
s/^import org\.apache\.kafka\.server\.HostedPartition;/import kafka.server.HostedPartition;/
s/^import org\.apache\.kafka\.server\.LogDeleteRecordsResult;/import kafka.server.LogDeleteRecordsResult;/
