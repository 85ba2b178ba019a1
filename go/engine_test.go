package kmirror_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kmirror"
	"kmirror/kmirrortest"
)

var orders = kmirror.Partition{Topic: "orders"}

func startBroker(t *testing.T, adapt func(*kmirror.Host)) (*broker, *kmirror.Engine) {
	t.Helper()
	b := &broker{adapt: adapt}
	if err := b.Start(kmirror.Start); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.host.Stop)
	return b, b.host.Engine()
}

func run(t *testing.T, engine *kmirror.Engine, request kmirror.Request) string {
	t.Helper()
	request.Mirror = "m"
	report, err := engine.Run(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return string(report)
}

// createMirror makes the mirror "m", of a cluster whose topic "orders" has two partitions.
func createMirror(t *testing.T, engine *kmirror.Engine) {
	t.Helper()
	source := kmirrortest.StartCluster(t, nil)
	source.CreateTopic(orders.Topic, 2)
	settings := map[string]string{"bootstrap.servers": source.BootstrapServers()}
	run(t, engine, kmirror.Request{Action: kmirror.ActionCreate, Settings: settings})
}

var startOrders = kmirror.Request{Action: kmirror.ActionStart, Mirror: "m", Topics: []string{"orders"}}

func awaitState(t *testing.T, e *kmirror.Engine, p kmirror.Partition, s kmirror.State) kmirror.Status {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		status, err := e.Status(t.Context(), p)
		if err == nil && status.State == s {
			return status
		}
		if time.Now().After(deadline) {
			t.Fatalf("%v is not %v: %+v, %v", p, s, status, err)
		}
	}
}

func TestAnEngineReportsOnItsMirror(t *testing.T) {
	b, engine := startBroker(t, nil)
	_, err := engine.Status(t.Context(), orders)
	expectError(t, "the status of an unknown partition", err, kmirror.ErrNotFound)
	createMirror(t, engine)
	run(t, engine, startOrders)

	status := awaitState(t, engine, orders, kmirror.StateMirroring)
	expect(t, "the status", fmt.Sprint(status.Mirror, " ", status.Partition, status.State, status.Writable),
		"m orders-0 MIRRORING false")
	expect(t, "the number of statuses", len(must(engine.Statuses(t.Context()))), 2)
	if !slices.ContainsFunc(must(engine.Metrics(t.Context())), func(m kmirror.Metric) bool {
		return m.Name != "" && m.Labels["mirror"] == "m" && m.Value == 2
	}) {
		t.Error("no metric counts the two partitions")
	}
	b.Do(func() {
		expect(t, "the mirrors", b.host.Catalog().Mirrors(), []string{"m"})
		expect(t, "the topics", b.host.Catalog().Topics("m"), []string{"orders"})
	})
	expectError(t, "the hints", errors.Join(engine.OnCommitted(orders, 0),
		engine.OnSyncRole("m", true), engine.OnRateShare("m", 0.5)), nil)
	expectError(t, "a share above 1", engine.OnRateShare("m", 2), kmirror.ErrInvalid)

	run(t, engine, kmirror.Request{Action: kmirror.ActionStop})
	expect(t, "writable after a stop", must(engine.Status(t.Context(), orders)).Writable, true)
	expectError(t, "a write", b.Produce(orders, encode(0, 0, -1, -1)), nil)
	report := run(t, engine, kmirror.Request{Action: kmirror.ActionDescribe})
	if !strings.Contains(report, "STOPPED") {
		t.Errorf("the report is %s", report)
	}
}

// stuckLogs fails the first partition's Describe with what is sent to it, and else waits.
type stuckLogs struct {
	kmirror.LogStore
	failure  chan error
	waiting  chan struct{}
	returned *atomic.Bool
}

func (s stuckLogs) Describe(ctx context.Context, l kmirror.Leadership) (kmirror.LogDescription, error) {
	if l.Partition != orders {
		return s.LogStore.Describe(ctx, l)
	}
	for {
		select {
		case s.waiting <- struct{}{}:
		case err := <-s.failure:
			return kmirror.LogDescription{}, err
		case <-ctx.Done():
			s.returned.Store(true)
			return kmirror.LogDescription{}, ctx.Err()
		}
	}
}

// startStuck mirrors until the first partition's Describe waits.
func startStuck(t *testing.T) (*kmirror.Engine, stuckLogs) {
	stuck := stuckLogs{nil, make(chan error), make(chan struct{}), &atomic.Bool{}}
	_, engine := startBroker(t, func(host *kmirror.Host) {
		stuck.LogStore = host.Logs
		host.Logs = stuck
	})
	createMirror(t, engine)
	go engine.Run(t.Context(), startOrders)
	<-stuck.waiting
	return engine, stuck
}

func TestACallThatBlocksHoldsUpNoOtherPartitionAndEndsWithTheEngine(t *testing.T) {
	engine, stuck := startStuck(t)
	awaitState(t, engine, kmirror.Partition{Topic: "orders", Index: 1}, kmirror.StateMirroring)

	engine.Close()

	expect(t, "whether the call had returned", stuck.returned.Load(), true)
	_, err := engine.Statuses(t.Context())
	expectError(t, "a closed engine", err, kmirror.ErrClosed)
	expectError(t, "a closed engine", engine.OnLeadershipLost(orders), kmirror.ErrClosed)
}

func TestOnlyAnErrorOfNoKnownKindFailsThePartition(t *testing.T) {
	engine, stuck := startStuck(t)
	stuck.failure <- fmt.Errorf("busy: %w", kmirror.ErrRetriable)
	stuck.failure <- context.DeadlineExceeded
	stuck.failure <- errors.New("the disk is on fire")
	cause := awaitState(t, engine, orders, kmirror.StateFailed).Error
	if !strings.Contains(cause, "on fire") {
		t.Errorf("the cause is %q", cause)
	}
}

func TestTheHostsFunctionsAreAsked(t *testing.T) {
	var asked atomic.Value
	_, engine := startBroker(t, func(host *kmirror.Host) {
		host.FindHazards = func(context.Context) ([]string, error) {
			return []string{"broker 7 has no gate"}, nil
		}
		host.MayReadFile = func(path string) bool { asked.Store(path); return false }
	})
	createMirror(t, engine)
	_, err := engine.Run(t.Context(), startOrders)
	if err == nil || !strings.Contains(err.Error(), "broker 7") {
		t.Errorf("a start gave %v", err)
	}
	store := t.TempDir() + "/trust.pem"
	_, err = engine.Run(t.Context(), kmirror.Request{
		Action: kmirror.ActionAlter, Mirror: "m",
		Settings: map[string]string{
			"security.protocol": "SSL", "ssl.truststore.type": "PEM", "ssl.truststore.location": store,
		},
	})
	if err == nil || asked.Load() != store {
		t.Errorf("a setting that names a file gave %v, and the host was asked of %v", err, asked.Load())
	}
}

func TestTheHostIsAskedForAToken(t *testing.T) {
	var asked atomic.Value
	_, engine := startBroker(t, func(host *kmirror.Host) {
		host.OAuthToken = func(_ context.Context, mirror string, settings, options map[string]string) (
			[]byte, error,
		) {
			asked.Store(mirror + " " + settings["sasl.mechanism"] + " " + options["scope"])
			return nil, errors.New("no token today")
		}
	})
	const module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
	_, err := engine.Run(t.Context(), kmirror.Request{
		Action: kmirror.ActionCreate, Mirror: "m",
		Settings: map[string]string{
			"bootstrap.servers": kmirrortest.StartCluster(t, nil).BootstrapServers(),
			"security.protocol": "SASL_PLAINTEXT",
			"sasl.mechanism":    "OAUTHBEARER",
			"sasl.jaas.config":  module + ` required scope="read";`,
		},
	})
	if err == nil || asked.Load() != "m OAUTHBEARER read" {
		t.Errorf("the host was asked for %v, and the result is %v", asked.Load(), err)
	}
}

func TestTheHostsOwnSASLMechanismIsUsed(t *testing.T) {
	begin := func(login kmirror.SASLLogin) kmirror.SASLSession {
		return func(context.Context, []byte) ([]byte, bool, error) {
			return nil, false, errors.New(login.Mirror + " lacks " + login.Options["role"])
		}
	}
	_, engine := startBroker(t, func(host *kmirror.Host) {
		host.SASLMechanisms = map[string]func(kmirror.SASLLogin) kmirror.SASLSession{"OWN": begin}
	})
	_, err := engine.Run(t.Context(), kmirror.Request{
		Action: kmirror.ActionCreate, Mirror: "m",
		Settings: map[string]string{
			"bootstrap.servers": kmirrortest.StartCluster(t, nil).BootstrapServers(),
			"security.protocol": "SASL_PLAINTEXT",
			"sasl.mechanism":    "OWN",
			"sasl.jaas.config":  `Module required role="reader";`,
		},
	})
	if err == nil || !strings.Contains(err.Error(), "OWN authentication failed: m lacks reader") {
		t.Errorf("the result is %v", err)
	}
}

func TestAnEngineGathersTheAnswersOfTheOthers(t *testing.T) {
	_, other := startBroker(t, nil)
	var lost atomic.Bool
	_, engine := startBroker(t, func(host *kmirror.Host) {
		host.CallOtherEngines = func(ctx context.Context, request []byte) ([]kmirror.Answer, error) {
			if lost.Load() {
				return []kmirror.Answer{{Err: errors.New("broker 7 is gone")}}, nil
			}
			response, err := other.HandleAdmin(ctx, request, func(int8, int8, string) bool { return true })
			return []kmirror.Answer{{Response: response, Err: err}}, nil
		}
	})
	salvage := kmirror.Request{Action: kmirror.ActionSalvage}
	_, err := engine.Run(t.Context(), salvage)
	expectError(t, "with both engines", err, nil)
	lost.Store(true)
	_, err = engine.Run(t.Context(), salvage)
	if err == nil || !strings.Contains(err.Error(), "broker 7") {
		t.Errorf("with one engine gone: %v", err)
	}
}

func TestMistakesAreRefusedWithTheirCause(t *testing.T) {
	for cause, mistake := range map[string]func(*kmirror.Host){
		"Logs":                func(host *kmirror.Host) { host.Logs = nil },
		"cluster_id":          func(host *kmirror.Host) { host.ClusterID = "" },
		"clamp_group_offsets": func(host *kmirror.Host) { host.Groups = nil },
		"reset_producers":     func(host *kmirror.Host) { host.Lacks = kmirror.LacksPIDReset },
	} {
		err := (&broker{adapt: mistake}).Start(kmirror.Start)
		if !errors.Is(err, kmirror.ErrInvalid) || !strings.Contains(err.Error(), cause) {
			t.Errorf("the error for %s is %v", cause, err)
		}
	}
	_, engine := startBroker(t, nil)
	stop := kmirror.Request{Action: kmirror.ActionStop, Mirror: "m"}
	_, err := engine.Run(t.Context(), stop)
	expectError(t, "a stop of an unknown mirror", err, kmirror.ErrNotFound)
	stop.Topics = []string{}
	_, err = engine.Run(t.Context(), stop)
	expectError(t, "a stop of no topics", err, kmirror.ErrInvalid)
	_, err = engine.Run(t.Context(), kmirror.Request{
		Action: kmirror.ActionStart, Mirror: "m", Topics: []string{"orders"}, From: "whenever",
	})
	if !errors.Is(err, kmirror.ErrInvalid) || !strings.Contains(err.Error(), "--from") {
		t.Errorf("the error for a bad From is %v", err)
	}
}
