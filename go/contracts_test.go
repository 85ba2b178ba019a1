package kmirror_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"kmirror"
	"kmirror/kmirrortest"
)

func TestContracts(t *testing.T) {
	kmirrortest.RunContracts(t, func() kmirrortest.Harness { return &broker{} })
}

func TestContractsWithNoOptionalAbility(t *testing.T) {
	kmirrortest.RunContracts(t, func() kmirrortest.Harness {
		b := resetting{&broker{}}
		b.adapt = func(host *kmirror.Host) {
			*host = kmirror.Host{
				ClusterID: host.ClusterID,
				Logs:      host.Logs,
				Metadata:  host.Metadata,
				Producers: b,
				Lacks:     kmirror.LacksGroups | kmirror.LacksPIDReset,
			}
		}
		return renumbering{b}
	})
}

// renumbering begins a new leadership when a log's end drops, as a host that raises no epochs must.
type renumbering struct{ resetting }

func (b renumbering) Start(start kmirror.StartFunc) error {
	return b.resetting.Start(func(host kmirror.Host) (*kmirror.Engine, error) {
		host.Logs = renumberingLogs{host.Logs, b.broker}
		return start(host)
	})
}

type renumberingLogs struct {
	kmirror.LogStore
	broker *broker
}

func (r renumberingLogs) Restart(ctx context.Context, l kmirror.Leadership, end, to int64) error {
	if err := r.LogStore.Restart(ctx, l, end, to); err != nil || to >= end {
		return err
	}
	return r.broker.Elect(l.Partition, 0)
}

// slowLogs would let a later call pass an append or a wait, if the binding did.
type slowLogs struct {
	kmirror.LogStore
	secondAppend chan struct{}
}

func (s slowLogs) Append(ctx context.Context, l kmirror.Leadership, end int64, batches []byte) (
	int64, int64, error,
) {
	if end%2 == 0 {
		time.Sleep(time.Millisecond)
	} else if end == 1 {
		close(s.secondAppend)
	}
	return s.LogStore.Append(ctx, l, end, batches)
}

func (s slowLogs) AwaitReplicas(ctx context.Context, l kmirror.Leadership, all bool, d time.Duration) (
	[]int32, error,
) {
	select {
	case <-s.secondAppend:
	case <-ctx.Done():
	}
	return s.LogStore.AwaitReplicas(ctx, l, all, d)
}

func TestAPartitionsCallsKeepTheirOrderButForTheWaitForReplicas(t *testing.T) {
	for _, check := range []string{"CallsInFlightTakeEffectInOrder", "AWaitForReplicasHoldsUpNoOtherCall"} {
		slow := func(host *kmirror.Host) { host.Logs = slowLogs{host.Logs, make(chan struct{})} }
		if err := kmirrortest.Check("LogStore/"+check, &broker{adapt: slow}); err != nil {
			t.Error(check, err)
		}
	}
}

// A fragile broker does not come back from a crash. A call on its closed engine's host would panic.
type fragile struct{ *broker }

func (f fragile) Crash() error {
	f.host.Stop()
	return errors.New("the disk is gone")
}

func (f fragile) Traits() kmirrortest.Traits {
	traits := f.broker.Traits()
	traits.Patience = 2 * time.Second
	return traits
}

func TestACheckEndsWhenABrokerStaysDown(t *testing.T) {
	for _, check := range []string{
		"LogStore/ARestartSurvivesACrash",
		"MetadataLog/RecordsAndTheirFencesSurviveACrash",
		"SyncTarget/SettingsSurviveACrash",
	} {
		t.Run(check, func(t *testing.T) {
			err := kmirrortest.Check(check, fragile{&broker{}})
			if err == nil || !strings.Contains(err.Error(), "has not started again") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAnUnknownCheckIsAnError(t *testing.T) {
	err := kmirrortest.Check("LogStore/Nothing", &broker{})
	if err == nil || !strings.Contains(err.Error(), "LogStore/Nothing") {
		t.Errorf("got %v", err)
	}
}
