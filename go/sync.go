package kmirror

import "context"

// GroupOffsets is where a host takes the source's committed offsets. Like every write of this
// file's interfaces, each is durable when it returns, and safe to repeat. A host ignores a kind of
// group that it lacks.
type GroupOffsets interface {
	// ChangeOffsets stores offsets, higher or lower than before. It neither stores nor deletes in a
	// group that has members, which it checks atomically with the write, and gives those groups.
	// One offset that it refuses does not keep it from storing the others.
	ChangeOffsets(ctx context.Context, l Leadership, change OffsetsChange) (busy []Group, err error)
	// ListOffsets gives every group's offset in the partition, or fails. It is called every few
	// seconds.
	ListOffsets(ctx context.Context, p Partition, id TopicID) ([]GroupOffset, error)
	// ClampOffsets lowers each offset that is above limit, even in a group that has members, and
	// gives those groups. Such an offset loses its metadata. It gets the epoch, unless its own is
	// known and lower.
	ClampOffsets(ctx context.Context, l Leadership, limit int64, epoch int32) ([]Group, error)
}

// A Group reads topics.
type Group struct {
	ID   string
	Kind GroupKind
}

// A GroupKind may have values that are not named here.
type GroupKind int32

// A ConsumerGroup is any group that commits offsets.
const (
	ConsumerGroup GroupKind = iota
	ShareGroup
)

// A GroupOffset is a group's position in one partition.
type GroupOffset struct {
	Group       Group
	Offset      int64
	LeaderEpoch int32
	Metadata    string
	// Aging is for the host to set in a listing: less than half of its retention is left.
	Aging bool
}

// An OffsetsChange names each group at most once.
type OffsetsChange struct {
	// Each of Stored begins its retention anew, even in a group that has long been empty.
	Stored []GroupOffset
	// Deleted are to have no offset in the partition.
	Deleted []Group
	// Renewed keep the offsets that they have at that moment, whose retention begins anew.
	Renewed []Group
}

// TopicConfigs is where a host takes the source's topic settings.
type TopicConfigs interface {
	// DescribeTopicConfig gives the settings that a topic overrides.
	DescribeTopicConfig(ctx context.Context, topic string) (map[string]string, error)
	// AlterTopicConfig applies what it can. Its error names a setting that the host refuses.
	AlterTopicConfig(ctx context.Context, topic string, change ConfigChange) error
	// TopicDefaults gives every topic setting that the host knows, with the value that is inherited.
	TopicDefaults(ctx context.Context) (map[string]string, error)
	// CheckTopic changes nothing. It gives each of the settings that the host would refuse or
	// ignore, with the reason, and "replication.factor" if the topic would have fewer replicas. The
	// topic is as the source has it, with no ID, and need not exist here.
	CheckTopic(ctx context.Context, topic Topic, settings map[string]string) (
		refused map[string]string, err error)
}

// GroupConfigs is where a host takes the source's group settings. A group need not exist.
type GroupConfigs interface {
	// DescribeGroupConfig gives the settings that a group overrides.
	DescribeGroupConfig(ctx context.Context, group string) (map[string]string, error)
	// AlterGroupConfig applies what it can. Its error names each setting that the host refuses.
	AlterGroupConfig(ctx context.Context, group string, change ConfigChange) error
}

// A ConfigChange sets and removes overrides.
type ConfigChange struct {
	Set     map[string]string
	Removed []string
}

// ACLs is where a host takes the source's ACLs.
type ACLs interface {
	DescribeACLs(ctx context.Context) ([]ACL, error)
	AlterACLs(ctx context.Context, created, deleted []ACL) error
	// DescribeResources lets the engine see whom a new ACL would lock out.
	DescribeResources(ctx context.Context) (Resources, error)
}

// An ACL has the numbers of Kafka's protocol.
type ACL struct {
	ResourceType          int8
	ResourceName          string
	PatternType           int8
	Principal, Host       string
	Operation, Permission int8
}

// Resources are what ACLs protect.
type Resources struct {
	// Topics leaves out the cluster's internal ones.
	Topics []string
	// Groups has each group, with the topics in which it has offsets.
	Groups           map[string][]string
	TransactionalIDs []string
	// ClosedWithoutACLs says that only super users reach a resource that has no ACL. False is safe.
	ClosedWithoutACLs bool
}

// Quotas is where a host takes the source's client quotas.
type Quotas interface {
	// DescribeQuotas gives all of the cluster's, with every AlterQuotas that has returned.
	DescribeQuotas(ctx context.Context) ([]Quota, error)
	// AlterQuotas applies what it can. Its error names the key of a quota that the host refuses. One
	// that is removed goes whatever value it has now, and need not exist.
	AlterQuotas(ctx context.Context, set, removed []Quota) error
}

// A Quota is one limit of an entity, as kafka-configs.sh sets it.
type Quota struct {
	Entity QuotaEntity
	// Key is such as "producer_byte_rate". An entity has one Value for each, which is finite.
	Key   string
	Value float64
}

// A QuotaEntity has a user, a client id or both, or else an IP address.
type QuotaEntity struct {
	User, ClientID, IP QuotaPart
}

// A QuotaPart has a Name only if it is [QuotaNamed].
type QuotaPart struct {
	Kind QuotaKind
	Name string
}

// A QuotaKind says whom one part of an entity stands for.
type QuotaKind int32

// QuotaDefault is each user, client id or address that has no quota of its own.
const (
	QuotaAbsent QuotaKind = iota
	QuotaDefault
	QuotaNamed
)

// SCRAMUsers lets the pre-flight check of a start see who can log in.
type SCRAMUsers interface {
	// DescribeSCRAMUsers gives all of the cluster's: a user once for each mechanism.
	DescribeSCRAMUsers(ctx context.Context) ([]SCRAMUser, error)
}

// A SCRAMUser is a credential without its secret.
type SCRAMUser struct {
	Name      string
	Mechanism SCRAMMechanism
}

// A SCRAMMechanism is the hash function of a credential.
type SCRAMMechanism int32

// The numbers are those of Kafka's protocol.
const (
	SCRAMSHA256 SCRAMMechanism = 1
	SCRAMSHA512 SCRAMMechanism = 2
)

// FreeSpace lets the pre-flight check of a start see whether the copy fits.
type FreeSpace interface {
	// DescribeFreeSpace gives the bytes that are free for logs on this one broker. A file system
	// counts once.
	DescribeFreeSpace(ctx context.Context) (int64, error)
}
