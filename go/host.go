package kmirror

/*
#include "kmirror/capi/kmirror.h"
typedef const struct kmirror_setting in_setting;

// tables.c
extern const kmirror_log_store kmirror_go_log_store;
extern const kmirror_metadata_log kmirror_go_metadata_log;
extern const kmirror_sync_target kmirror_go_sync_target;
extern const kmirror_host kmirror_go_host;
*/
import "C"

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"unsafe"
)

// A Host describes a broker to its engine.
//
// The methods of its interfaces may block, and must be safe to call from several goroutines. Those
// that concern one partition's log, be they of Logs, Cuts, Tails, Cleanup, Uploads, Producers or
// Guard, are called one at a time and in order. So are those for one partition's group offsets, one
// record, one topic, one group's configs, the catalog, the ACLs and the quotas. Their context ends
// when the engine is closed. They may call the [Engine], but not close it or wait for one of its
// answers.
type Host struct {
	ClusterID string
	BrokerID  int32
	Logs      LogStore
	Metadata  MetadataLog
	// Groups may be nil only with [LacksGroups].
	Groups GroupOffsets

	// The broker lacks each ability that it leaves nil. The engine does without, and
	// `kafka-cluster-mirrors --describe` names the promises that are weaker.

	Epochs       EpochRaiser
	Cuts         Cutter
	Tails        TailKeeper
	Cleanup      CleanupHolder
	Uploads      UploadHolder
	Guard        WriteGuard
	TopicConfigs TopicConfigs
	GroupConfigs GroupConfigs
	ACLs         ACLs
	Quotas       Quotas
	SCRAMUsers   SCRAMUsers
	FreeSpace    FreeSpace
	// Producers is needed only with [LacksPIDReset] or [LacksTransactions].
	Producers ProducerResetter

	// Lacks says where else the broker falls short of Apache Kafka.
	Lacks Lacks
	// GuardsCoordinators says that no coordinator acts on a record of its own topic beyond the ack
	// limit of Guard. Synchronous transactions need this of their source.
	GuardsCoordinators bool
	// An append is larger than AppendBytesMax, or than 16 MiB if that is 0, only if it is a single
	// batch.
	AppendBytesMax int
	// Settings are the broker's. The engine reads those of docs/settings.md.
	Settings map[string]string

	// Logger is [slog.Default] if nil. It is called on the engine's thread, and must not block.
	Logger *slog.Logger
	// MayReadFile says whether a mirror's settings may name this local file, such as a key store.
	// With neither this nor the setting mirror.credential.dirs, none is allowed. It must not block.
	MayReadFile func(path string) bool
	// CallOtherEngines gives the request to [Engine.HandleAdmin] of every other engine in the
	// cluster, with the rights of a broker, and allows each 30 s. A lone engine leaves it nil.
	CallOtherEngines func(ctx context.Context, request []byte) ([]Answer, error)
	// FindHazards names what makes it unsafe to mirror into this cluster now, such as a broker that
	// has no write gate. While there is any, a start is refused.
	FindHazards func(ctx context.Context) ([]string, error)
	// OAuthToken gets an OAUTHBEARER token for one login to a mirror's source. The options are
	// those of its sasl.jaas.config. Both maps hold secrets.
	OAuthToken func(ctx context.Context, mirror string, settings, options map[string]string) (
		[]byte, error)
	// SASLMechanisms are the host's own, by their names in capitals. Each begins one login.
	SASLMechanisms map[string]func(SASLLogin) SASLSession
}

// An Answer is one engine's response to an admin request, or else why there is none.
type Answer struct {
	Response []byte
	Err      error
}

// Lacks is a set of things that Apache Kafka can do. A host refuses a kind of batch that it lacks
// with [ErrUnsupported].
type Lacks uint64

// What each one costs is in docs/protocol.md.
const (
	LacksTopicIDs         Lacks = C.KMIRROR_LACKS_TOPIC_IDS // It picks a new topic's id itself.
	LacksPIDReset         Lacks = C.KMIRROR_LACKS_PID_RESET // It ignores that control batch.
	LacksTransactions     Lacks = C.KMIRROR_LACKS_TRANSACTIONS
	LacksLegacyBatches    Lacks = C.KMIRROR_LACKS_LEGACY_BATCHES // Formats v0 and v1.
	LacksEpochlessBatches Lacks = C.KMIRROR_LACKS_EPOCHLESS_BATCHES
	LacksOffsetGaps       Lacks = C.KMIRROR_LACKS_OFFSET_GAPS
	LacksGroups           Lacks = C.KMIRROR_LACKS_GROUPS // It stores no offsets of consumer groups.
)

// table has only the functions that the host has. The library refuses it if one is missing.
func (h *Host) table(p *pins, context unsafe.Pointer) *C.kmirror_host {
	table := C.kmirror_go_host
	table.context = context
	table.cluster_id, table.broker_id = p.text(h.ClusterID), C.int32_t(h.BrokerID)
	table.settings, table.setting_count = p.settings(h.Settings)
	table.append_bytes_max = C.size_t(max(h.AppendBytesMax, 0))
	table.lacks = C.uint64_t(uint64(h.Lacks) |
		bit(h.Epochs == nil, C.KMIRROR_LACKS_EPOCHS) |
		bit(h.Cuts == nil, C.KMIRROR_LACKS_CUTS) |
		bit(h.Tails == nil, C.KMIRROR_LACKS_PRESERVED_TAILS))
	table.abilities = C.uint64_t(bit(h.Cleanup != nil, C.KMIRROR_HOLDS_CLEANUP) |
		bit(h.Uploads != nil, C.KMIRROR_TIERS_LOGS) |
		bit(h.Guard != nil, C.KMIRROR_GUARDS_WRITES) |
		bit(h.GuardsCoordinators, C.KMIRROR_GUARDS_COORDINATORS))
	dropIf(h.MayReadFile == nil, &table.may_read_file)
	dropIf(h.CallOtherEngines == nil, &table.call_other_engines)
	dropIf(h.FindHazards == nil, &table.find_hazards)
	dropIf(h.OAuthToken == nil, &table.get_oauth_token)
	mechanisms := slices.Collect(maps.Keys(h.SASLMechanisms))
	table.sasl_mechanisms, table.sasl_mechanism_count = array(p, mechanisms, p.text), count(mechanisms)

	logs := C.kmirror_go_log_store
	dropIf(h.Cuts == nil, &logs.cut_keeping)
	dropIf(h.Tails == nil, &logs.preserve, &logs.list_preserved_tails, &logs.read_preserved_tail,
		&logs.purge_preserved_tail)
	dropIf(h.Producers == nil, &logs.reset_producers)
	dropIf(h.Cleanup == nil, &logs.allow_compaction, &logs.hold_cleanup)
	dropIf(h.Uploads == nil, &logs.allow_uploads)
	dropIf(h.Guard == nil, &logs.await_guard, &logs.set_ack_limit, &logs.abort_transactions)

	metadata := C.kmirror_go_metadata_log
	dropIf(h.Epochs == nil, &metadata.raise_leader_epochs)

	sync := C.kmirror_go_sync_target
	dropIf(h.Groups == nil, &sync.change_group_offsets, &sync.list_group_offsets,
		&sync.clamp_group_offsets)
	dropIf(h.TopicConfigs == nil, &sync.describe_topic_configs, &sync.alter_topic_configs,
		&sync.describe_topic_defaults, &sync.check_topics)
	dropIf(h.GroupConfigs == nil, &sync.describe_group_configs, &sync.alter_group_configs)
	dropIf(h.ACLs == nil, &sync.describe_acls, &sync.alter_acls, &sync.describe_resources)
	dropIf(h.Quotas == nil, &sync.describe_quotas, &sync.alter_quotas)
	dropIf(h.SCRAMUsers == nil, &sync.describe_scram_users)
	dropIf(h.FreeSpace == nil, &sync.describe_free_space)

	logs.context, metadata.context, sync.context = context, context, context
	p.Pin(&logs)
	p.Pin(&metadata)
	p.Pin(&sync)
	table.log_store, table.metadata_log, table.sync_target = &logs, &metadata, &sync
	return &table
}

func dropIf(lacking bool, functions ...**[0]byte) {
	if lacking {
		for _, function := range functions {
			*function = nil
		}
	}
}

func levelOf(severity C.kmirror_severity) slog.Level {
	switch severity {
	case C.KMIRROR_SEVERITY_INFO:
		return slog.LevelInfo
	case C.KMIRROR_SEVERITY_WARNING:
		return slog.LevelWarn
	}
	return slog.LevelError
}

//export kmirrorGoLog
func kmirrorGoLog(host unsafe.Pointer, severity C.kmirror_severity, line C.kmirror_slice) {
	c := callsOf(host)
	c.Logger.Log(c.ctx, levelOf(severity), goText(line))
}

//export kmirrorGoMayReadFile
func kmirrorGoMayReadFile(host unsafe.Pointer, path C.kmirror_slice) C.bool {
	return C.bool(callsOf(host).MayReadFile(goText(path)))
}

//export kmirrorGoCallOtherEngines
func kmirrorGoCallOtherEngines(host unsafe.Pointer, in C.kmirror_slice, token C.kmirror_token) {
	c, request := callsOf(host), goBytes(in)
	ask(c, nil, token, completeAnswers, func() ([]Answer, error) {
		return c.CallOtherEngines(c.ctx, request)
	})
}

func completeAnswers(p *pins, token C.kmirror_token, answers []Answer) {
	C.kmirror_complete_answers(token, array(p, answers, func(a Answer) C.kmirror_answer {
		if a.Err == nil {
			return C.kmirror_answer{bytes_or_message: p.bytes(a.Response)}
		}
		code := C.kmirror_code(codeOf(a.Err))
		return C.kmirror_answer{code: code, bytes_or_message: p.text(a.Err.Error())}
	}), count(answers))
}

//export kmirrorGoFindHazards
func kmirrorGoFindHazards(host unsafe.Pointer, token C.kmirror_token) {
	c := callsOf(host)
	ask(c, nil, token, completeTexts, func() ([]string, error) { return c.FindHazards(c.ctx) })
}

func completeTexts(p *pins, token C.kmirror_token, texts []string) {
	C.kmirror_complete_texts(token, array(p, texts, p.text), count(texts))
}

//export kmirrorGoOAuthToken
func kmirrorGoOAuthToken(host unsafe.Pointer, name C.kmirror_slice, inSettings *C.in_setting,
	settingCount C.size_t, inOptions *C.in_setting, optionCount C.size_t, token C.kmirror_token,
) {
	c, mirror := callsOf(host), goText(name)
	settings, options := goSettings(inSettings, settingCount), goSettings(inOptions, optionCount)
	ask(c, nil, token, completeBytes, func() ([]byte, error) {
		return c.OAuthToken(c.ctx, mirror, settings, options)
	})
}
