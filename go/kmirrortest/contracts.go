package kmirrortest

/*
#cgo pkg-config: kmirror-testkit-c kmirror-c
#include "kmirror/capi/testkit/kmirror_contracts.h"

// table.c
extern const kmirror_harness kmirror_go_harness;
*/
import "C"

import (
	"errors"
	"sync"
	"testing"
	"unsafe"

	"kmirror/internal/bridge"
)

// RunContracts runs every check of the contract suites as a subtest, each on a new harness.
func RunContracts(t *testing.T, newHarness func() Harness) {
	t.Helper()
	for _, name := range Checks() {
		t.Run(name, func(t *testing.T) {
			if err := Check(name, newHarness()); err != nil {
				t.Error(err)
			}
		})
	}
}

// Checks gives the names of the checks, such as "LogStore/ANewLogIsEmpty".
func Checks() []string {
	views := make([]C.kmirror_slice, C.kmirror_contract_checks(nil, 0))
	C.kmirror_contract_checks(unsafe.SliceData(views), C.size_t(len(views)))
	names := make([]string, len(views))
	for i, view := range views {
		names[i] = goText(view)
	}
	return names
}

// Check runs one check. Its error says what was expected, and what came.
func Check(name string, harness Harness) error {
	return runOn(harness, func(table *C.kmirror_harness) C.kmirror_code {
		return C.kmirror_contract_run(textView(name), table)
	})
}

// Simulate tells the simulator's random story of that seed, and does to the host's logs all that
// happened to one broker's. It starts and stops the harness once for each partition of the story.
// Its error has the seed and the last steps.
func Simulate(seed uint64, harness Harness) error {
	return runOn(harness, func(table *C.kmirror_harness) C.kmirror_code {
		return C.kmirror_simulate(C.uint64_t(seed), table)
	})
}

// A run is one check or story.
type run struct {
	Harness
	producing sync.WaitGroup

	mu       sync.Mutex
	failures []error
}

func runOn(harness Harness, function func(*C.kmirror_harness) C.kmirror_code) error {
	r := &run{Harness: harness}
	table := tableOf(harness)
	table.context = bridge.Lend(r)
	defer bridge.Recall(table.context)
	err := call(func() C.kmirror_code { return function(&table) })
	if len(r.failures) > 0 {
		return errors.Join(r.failures...)
	}
	return err
}

func tableOf(harness Harness) C.kmirror_harness {
	table := C.kmirror_go_harness
	keepIf[Sleeper](harness, &table.set_asleep)
	keepIf[ProducerIDs](harness, &table.new_producer_id)
	keepIf[Cleaner](harness, &table.clean)
	keepIf[Uploader](harness, &table.upload)
	keepIf[Reader](harness, &table.consume)
	keepIf[Consumers](harness, &table.fetch_offset, &table.commit_offset, &table.set_member)
	keepIf[OffsetAger](harness, &table.age_offsets)
	keepIf[Transactor](harness, &table.init_transactions)
	if peculiar, ok := harness.(Peculiar); ok {
		traits := peculiar.Traits()
		table.patience_ms = C.int64_t(traits.Patience.Milliseconds())
		for flag, set := range map[C.uint64_t]bool{
			C.KMIRROR_HARNESS_SHARE_GROUPS:            traits.ShareGroups,
			C.KMIRROR_HARNESS_OPEN_WITHOUT_ACLS:       traits.OpenWithoutACLs,
			C.KMIRROR_HARNESS_TAKES_ANY_TOPIC_SETTING: traits.TakesAnyTopicSetting,
			C.KMIRROR_HARNESS_TAKES_ANY_GROUP_SETTING: traits.TakesAnyGroupSetting,
		} {
			if set {
				table.flags |= flag
			}
		}
	}
	return table
}

func keepIf[Ability any](harness Harness, functions ...**[0]byte) {
	if _, able := harness.(Ability); !able {
		for _, function := range functions {
			*function = nil
		}
	}
}

// A standIn takes the place of one broker's engine.
type standIn struct {
	check *C.kmirror_check
	c     *C.kmirror_stand_in
}

func (s *standIn) Create(host unsafe.Pointer) int32 {
	return int32(C.kmirror_stand_in_create(s.check, (*C.kmirror_host)(host), &s.c))
}

func (s *standIn) OnCatalog(catalog unsafe.Pointer) int32 {
	return int32(C.kmirror_stand_in_on_catalog(s.c, (*C.kmirror_catalog)(catalog)))
}

func (s *standIn) OnLeadership(l unsafe.Pointer) int32 {
	return int32(C.kmirror_stand_in_on_leadership(s.c, (*C.kmirror_leadership)(l)))
}

func (s *standIn) OnLeadershipLost(p unsafe.Pointer) int32 {
	return int32(C.kmirror_stand_in_on_leadership_lost(s.c, *(*C.kmirror_partition)(p)))
}

func (s *standIn) Destroy() { C.kmirror_stand_in_destroy(s.c) }

func call(function func() C.kmirror_code) error {
	return bridge.Call(func() int32 { return int32(function()) })
}

// textView needs no pin if it is passed by value.
func textView(text string) C.kmirror_slice {
	if text == "" {
		return C.kmirror_slice{}
	}
	data := (*C.char)(unsafe.Pointer(unsafe.StringData(text)))
	return C.kmirror_slice{data: data, size: C.size_t(len(text))}
}

func goText(view C.kmirror_slice) string { return C.GoStringN(view.data, C.int(view.size)) }
