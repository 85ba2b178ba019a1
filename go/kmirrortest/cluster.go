package kmirrortest

// #include "kmirror/capi/testkit/cluster/kmirror_cluster.h"
import "C"

import (
	"runtime"
	"testing"
	"time"
	"unsafe"

	"kmirror"
)

// A Cluster is one Kafka broker inside the test's process, with its data in memory, for real
// clients to connect to on 127.0.0.1. docs/loopback.md says what they can do there.
//
// Each method blocks until its work is done, for 30 s at most. A failure ends the test, so call them
// from the test's goroutine.
type Cluster struct {
	t testing.TB
	c *C.kmirror_cluster
}

// StartCluster starts a cluster that lasts until the test ends. The settings, which may be nil, are
// the broker's, such as num.partitions.
func StartCluster(t testing.TB, settings map[string]string) *Cluster {
	t.Helper()
	var pins runtime.Pinner
	defer pins.Unpin()
	options := C.kmirror_cluster_options{size: C.sizeof_kmirror_cluster_options}
	options.settings, options.setting_count = pinnedSettings(&pins, settings)
	var started *C.kmirror_cluster
	must(t, func() C.kmirror_code { return C.kmirror_cluster_start(&options, &started) })
	c := &Cluster{t, started}
	t.Cleanup(func() {
		c.c = nil
		C.kmirror_cluster_destroy(started)
	})
	return c
}

// Name gives its cluster id.
func (c *Cluster) Name() string { return C.GoString(C.kmirror_cluster_name(c.c)) }

// BootstrapServers gives an address such as "127.0.0.1:40123", which stays through any crash.
func (c *Cluster) BootstrapServers() string {
	return C.GoString(C.kmirror_cluster_bootstrap_servers(c.c))
}

// CreateTopic takes 1 to 10,000 partitions.
func (c *Cluster) CreateTopic(topic string, partitions int32) {
	c.t.Helper()
	must(c.t, func() C.kmirror_code {
		return C.kmirror_cluster_create_topic(c.c, textView(topic), C.int32_t(partitions))
	})
}

// EndOffset gives the offset that the partition's next record gets.
func (c *Cluster) EndOffset(p kmirror.Partition) int64 {
	c.t.Helper()
	var end C.int64_t
	must(c.t, func() C.kmirror_code { return C.kmirror_cluster_end_offset(c.c, view(p), &end) })
	return int64(end)
}

// GroupOffset gives what the group has committed, or -1.
func (c *Cluster) GroupOffset(group string, p kmirror.Partition) int64 {
	c.t.Helper()
	var offset C.int64_t
	must(c.t, func() C.kmirror_code {
		return C.kmirror_cluster_group_offset(c.c, textView(group), view(p), &offset)
	})
	return int64(offset)
}

// Crash drops every connection, and refuses new ones. The cluster keeps its port and its data.
func (c *Cluster) Crash() {
	c.t.Helper()
	must(c.t, func() C.kmirror_code { return C.kmirror_cluster_crash(c.c) })
}

// Restart serves again, with every leader epoch one higher. It crashes first if it is up.
func (c *Cluster) Restart() {
	c.t.Helper()
	must(c.t, func() C.kmirror_code { return C.kmirror_cluster_restart(c.c) })
}

// Elect raises the partition's leader epoch by one.
func (c *Cluster) Elect(p kmirror.Partition) {
	c.t.Helper()
	must(c.t, func() C.kmirror_code { return C.kmirror_cluster_elect(c.c, view(p)) })
}

// ElectUncleanly does the same, and the partition loses its records from offset on. Batches are
// lost whole, so the new end may be lower.
func (c *Cluster) ElectUncleanly(p kmirror.Partition, offset int64) (end int64) {
	c.t.Helper()
	must(c.t, func() C.kmirror_code {
		return C.kmirror_cluster_elect_uncleanly(c.c, view(p), C.int64_t(offset), (*C.int64_t)(&end))
	})
	return end
}

// A Mirror copies one Cluster into another. For the other actions on it, point [kmirror.Run] at the
// destination.
type Mirror struct {
	t                   testing.TB
	source, destination *Cluster
}

// StartMirror mirrors the source's topics that match the pattern, or all if it is empty, and waits
// until they are aligned. The settings, which may be nil, are those of docs/settings.md without
// bootstrap.servers. A failback is a start the other way.
func (c *Cluster) StartMirror(source *Cluster, topics string, settings map[string]string) Mirror {
	c.t.Helper()
	var pins runtime.Pinner
	defer pins.Unpin()
	items, n := pinnedSettings(&pins, settings)
	must(c.t, func() C.kmirror_code {
		return C.kmirror_cluster_start_mirror(c.c, source.c, textView(topics), items, n)
	})
	return Mirror{c.t, source, c}
}

// Name gives the mirror's name on the destination.
func (m Mirror) Name() string { return m.source.Name() + "-to-" + m.destination.Name() }

// Stop fails over, and waits until clients can write. It does not need the source.
func (m Mirror) Stop() {
	m.t.Helper()
	m.must(func(to, from handle) C.kmirror_code { return C.kmirror_cluster_stop_mirror(to, from) })
}

// Drain does the same once the source stands still, and nothing would be left behind.
func (m Mirror) Drain() {
	m.t.Helper()
	m.must(func(to, from handle) C.kmirror_code { return C.kmirror_cluster_drain_mirror(to, from) })
}

// AwaitCaughtUp waits until the destination has the topics, records, group offsets, settings and
// ACLs that the source has now.
func (m Mirror) AwaitCaughtUp() {
	m.t.Helper()
	m.must(func(to, from handle) C.kmirror_code { return C.kmirror_cluster_await_caught_up(to, from) })
}

// AwaitState waits until the partition is in that state.
func (m Mirror) AwaitState(p kmirror.Partition, state kmirror.State) {
	m.t.Helper()
	m.must(func(to, from handle) C.kmirror_code {
		return C.kmirror_cluster_await_state(to, from, view(p), textView(state.String()))
	})
}

// Disconnect keeps what is written from now on from the destination. Clients do not notice.
func (m Mirror) Disconnect() {
	m.t.Helper()
	m.must(func(to, from handle) C.kmirror_code {
		return C.kmirror_cluster_disconnect_mirror(to, from)
	})
}

// Connect undoes Disconnect.
func (m Mirror) Connect() {
	m.t.Helper()
	m.must(func(to, from handle) C.kmirror_code { return C.kmirror_cluster_connect_mirror(to, from) })
}

// Delay has each response of the source take that much longer, up to a minute.
func (m Mirror) Delay(delay time.Duration) {
	m.t.Helper()
	m.must(func(to, from handle) C.kmirror_code {
		return C.kmirror_cluster_delay_mirror(to, from, C.int64_t(delay.Milliseconds()))
	})
}

type handle = *C.kmirror_cluster

func (m Mirror) must(function func(to, from handle) C.kmirror_code) {
	m.t.Helper()
	must(m.t, func() C.kmirror_code { return function(m.destination.c, m.source.c) })
}

func must(t testing.TB, function func() C.kmirror_code) {
	t.Helper()
	if err := call(function); err != nil {
		t.Fatal(err)
	}
}

func view(p kmirror.Partition) C.kmirror_partition {
	return C.kmirror_partition{topic: textView(p.Topic), index: C.int32_t(p.Index)}
}

func pinnedSettings(pins *runtime.Pinner, from map[string]string) (*C.kmirror_setting, C.size_t) {
	var items []C.kmirror_setting
	for key, value := range from {
		items = append(items, C.kmirror_setting{key: pinned(pins, key), value: pinned(pins, value)})
	}
	if len(items) > 0 {
		pins.Pin(&items[0])
	}
	return unsafe.SliceData(items), C.size_t(len(items))
}
