package kmirror_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"kmirror"
	"kmirror/kmirrortest"
)

// A tiering broker keeps every batch in memory, and only counts some as uploaded.
type tiering struct {
	*broker
	kmirror.LogStore
	cuts kmirror.Cutter

	// The limit lasts as long as that leadership.
	limited kmirror.Leadership
	limit   int64
	floor   int64
	// ignoresLimit is a defect.
	ignoresLimit bool
}

func (t *tiering) Start(start kmirror.StartFunc) error {
	return t.broker.Start(func(host kmirror.Host) (*kmirror.Engine, error) {
		t.LogStore, t.cuts = host.Logs, host.Cuts
		host.Logs, host.Cuts, host.Uploads = t, t, t
		return start(host)
	})
}

func (t *tiering) AllowUploads(_ context.Context, led kmirror.Leadership, end int64) error {
	return t.lead(led, func(*log) { t.limited, t.limit = led, end })
}

func (t *tiering) Upload(p kmirror.Partition) error {
	t.Do(func() {
		if l := t.logs[p]; t.ignoresLimit || (l.leadership == t.limited && l.end <= t.limit) {
			t.floor = l.end
		}
	})
	return nil
}

func (t *tiering) Describe(ctx context.Context, l kmirror.Leadership) (kmirror.LogDescription, error) {
	log, err := t.LogStore.Describe(ctx, l)
	t.Do(func() {
		log.Tiered = true
		log.Tier = kmirror.Tier{LocalStart: t.floor, CutFloor: t.floor, RoomBytes: math.MaxInt64}
	})
	return log, err
}

func (t *tiering) Cut(ctx context.Context, l kmirror.Leadership, end int64, cut kmirror.Cut) error {
	uploaded := false
	if t.Do(func() { uploaded = cut.Offset < t.floor }); uploaded {
		return errors.ErrUnsupported
	}
	return t.cuts.Cut(ctx, l, end, cut)
}

const uploadLimitCheck = "LogStore/AMirrorsLogIsUploadedOnlyAsFarAsThisLeadershipIsAllowed"

func TestContractsOfATier(t *testing.T) {
	for _, check := range []string{
		uploadLimitCheck,
		"LogStore/ALowerLimitReplacesAHigherOneAndAStopLiftsNone",
		"LogStore/UploadedBatchesCanBeReadAndTrimmedButNotCut",
	} {
		if err := kmirrortest.Check(check, &tiering{broker: &broker{}}); err != nil {
			t.Error(check, err)
		}
	}
}

func TestAHostThatUploadsUnaskedFails(t *testing.T) {
	err := kmirrortest.Check(uploadLimitCheck, &tiering{broker: &broker{}, ignoresLimit: true})
	if err == nil || !strings.Contains(err.Error(), "with no limit given") {
		t.Errorf("got %v", err)
	}
}
