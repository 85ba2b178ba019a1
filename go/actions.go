package kmirror

/*
#include "kmirror/capi/admin/kmirror_admin.h"

// tables.c
extern const kmirror_admin_listener kmirror_go_admin_listener;
*/
import "C"

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"time"
	"unsafe"

	"kmirror/internal/bridge"
)

// An Action is one of kafka-cluster-mirrors.
type Action int32

// What each one does is in docs/cli.md.
const (
	ActionCreate         Action = C.KMIRROR_ACTION_CREATE
	ActionAlter          Action = C.KMIRROR_ACTION_ALTER
	ActionStart          Action = C.KMIRROR_ACTION_START
	ActionStop           Action = C.KMIRROR_ACTION_STOP
	ActionPause          Action = C.KMIRROR_ACTION_PAUSE
	ActionResume         Action = C.KMIRROR_ACTION_RESUME
	ActionRecover        Action = C.KMIRROR_ACTION_RECOVER
	ActionDelete         Action = C.KMIRROR_ACTION_DELETE
	ActionList           Action = C.KMIRROR_ACTION_LIST
	ActionDescribe       Action = C.KMIRROR_ACTION_DESCRIBE
	ActionVerify         Action = C.KMIRROR_ACTION_VERIFY
	ActionSalvage        Action = C.KMIRROR_ACTION_SALVAGE
	ActionSwitchover     Action = C.KMIRROR_ACTION_SWITCHOVER
	ActionSynchronousOn  Action = C.KMIRROR_ACTION_SYNCHRONOUS_ON
	ActionSynchronousOff Action = C.KMIRROR_ACTION_SYNCHRONOUS_OFF
)

// A Request is one run of kafka-cluster-mirrors. Each field is the tool's flag of that name, and
// its zero value a flag that is not given.
type Request struct {
	Action Action
	Mirror string
	// Topics has a name or a pattern each. Nil means the whole mirror. So that a filter which has
	// matched nothing does not stop everything, a slice that is empty but not nil is refused.
	Topics []string
	// Settings is --mirror-config, and SourceSettings is --source-command-config.
	Settings, SourceSettings map[string]string
	Timeout, QuietPeriod     time.Duration
	Reverse                  string
	// From is where a start begins a new copy: "latest", a time in the form of [time.RFC3339], or
	// Unix milliseconds.
	From string
	// Tails is --tail. Like Topics, it is nil or not empty.
	Tails []string
	// ExportFile is --export: a new file for the records of a salvage, one line of JSON each. With
	// Purge, which needs Topics or Tails, the backups go only once that file is on disk.
	ExportFile string
	// Export gets those lines in place of a file, and there is then no report. Purge is refused
	// with it, since a writer may not have saved them.
	Export io.Writer

	DryRun, Drain, Failed, Purge, SetAside, Unfenced, Abort, Force, Transactions bool

	// Logger gets each failure, each warning and the progress. It is [slog.Default] if nil.
	Logger *slog.Logger
}

// Run does an action on this engine's cluster, with every right, and waits as the tool does: after
// a stop, every partition takes writes. It gives what the tool prints with --json, also for an
// action that fails in part. The end of ctx undoes nothing, and a switchover or a change of
// synchronous mirroring ignores it.
func (e *Engine) Run(ctx context.Context, request Request) (json.RawMessage, error) {
	var admin *C.kmirror_admin
	err := e.request(func(_ *pins, engine *C.kmirror_engine) C.kmirror_code {
		return C.kmirror_admin_for_engine(engine, &admin)
	})
	if err != nil {
		return nil, err
	}
	defer C.kmirror_admin_destroy(admin)
	return request.run(ctx, admin)
}

// Run is [Engine.Run] for any cluster. The settings are bootstrap.servers, and the TLS and SASL
// settings of docs/source-security.md.
func Run(ctx context.Context, cluster map[string]string, request Request) (json.RawMessage, error) {
	var admin *C.kmirror_admin
	err := call(func(p *pins) C.kmirror_code {
		settings, n := p.settings(cluster)
		return C.kmirror_admin_for_cluster(settings, n, &admin)
	})
	if err != nil {
		return nil, err
	}
	defer C.kmirror_admin_destroy(admin)
	return request.run(ctx, admin)
}

// An action is a request that is running.
type action struct {
	Request
	ctx       context.Context
	report    json.RawMessage
	exportErr error
}

func (r Request) run(ctx context.Context, admin *C.kmirror_admin) (json.RawMessage, error) {
	if (r.Topics != nil && len(r.Topics) == 0) || (r.Tails != nil && len(r.Tails) == 0) {
		return nil, failure{ErrInvalid, "Topics or Tails is empty: leave it nil to mean all"}
	}
	if r.ExportFile == "-" || (r.ExportFile != "" && r.Export != nil) {
		return nil, failure{ErrInvalid, `give either Export, or an ExportFile other than "-"`}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r.Logger = cmp.Or(r.Logger, slog.Default())
	a := &action{Request: r, ctx: ctx}
	listener := C.kmirror_go_admin_listener
	listener.context = bridge.Lend(a)
	defer bridge.Recall(listener.context)
	err := call(func(p *pins) C.kmirror_code {
		return C.kmirror_admin_run(admin, p.request(r), &listener)
	})
	if err != nil {
		return a.report, errors.Join(err, a.exportErr, ctx.Err())
	}
	return a.report, nil
}

func (p *pins) request(r Request) *C.kmirror_admin_request {
	request := &C.kmirror_admin_request{
		size:   C.sizeof_kmirror_admin_request,
		action: C.kmirror_action(r.Action),
		flags: C.uint32_t(bit(r.DryRun, C.KMIRROR_ADMIN_DRY_RUN) |
			bit(r.Drain, C.KMIRROR_ADMIN_DRAIN) |
			bit(r.Failed, C.KMIRROR_ADMIN_FAILED) |
			bit(r.Purge, C.KMIRROR_ADMIN_PURGE) |
			bit(r.SetAside, C.KMIRROR_ADMIN_SET_ASIDE) |
			bit(r.Unfenced, C.KMIRROR_ADMIN_UNFENCED) |
			bit(r.Abort, C.KMIRROR_ADMIN_ABORT) |
			bit(r.Force, C.KMIRROR_ADMIN_FORCE) |
			bit(r.Transactions, C.KMIRROR_ADMIN_TRANSACTIONS)),
		mirror:          p.text(r.Mirror),
		topics:          array(p, r.Topics, p.text),
		topic_count:     count(r.Topics),
		timeout_ms:      milliseconds(r.Timeout),
		quiet_period_ms: milliseconds(r.QuietPeriod),
		reverse:         p.text(r.Reverse),
		tails:           array(p, r.Tails, p.text),
		tail_count:      count(r.Tails),
		export_path:     p.text(r.ExportFile),
		from:            p.text(r.From),
	}
	request.settings, request.setting_count = p.settings(r.Settings)
	request.source_settings, request.source_setting_count = p.settings(r.SourceSettings)
	if r.Export != nil {
		request.export_path = p.text("-")
	}
	return request
}

// milliseconds keeps a short time from becoming 0, which means the default.
func milliseconds(d time.Duration) C.int64_t {
	if d > 0 {
		d = max(d, time.Millisecond)
	}
	return C.int64_t(d.Milliseconds())
}

//export kmirrorGoActionReport
func kmirrorGoActionReport(running unsafe.Pointer, report C.kmirror_slice) {
	bridge.Lent[*action](running).report = goBytes(report)
}

//export kmirrorGoActionLog
func kmirrorGoActionLog(running unsafe.Pointer, severity C.kmirror_severity, line C.kmirror_slice) {
	a := bridge.Lent[*action](running)
	a.Logger.Log(a.ctx, levelOf(severity), goText(line))
}

//export kmirrorGoActionRecord
func kmirrorGoActionRecord(running unsafe.Pointer, line C.kmirror_slice) C.bool {
	a := bridge.Lent[*action](running)
	_, a.exportErr = a.Export.Write(borrow(line))
	return a.exportErr == nil
}

//export kmirrorGoActionCancelled
func kmirrorGoActionCancelled(running unsafe.Pointer) C.bool {
	return bridge.Lent[*action](running).ctx.Err() != nil
}
