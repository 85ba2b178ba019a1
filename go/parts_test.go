package kmirror_test

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"reflect"
	"slices"
	"testing"

	"kmirror"
)

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %+v, not %+v", what, got, want)
	}
}

func expectError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s gave %v, not %v", what, got, want)
	}
}

const (
	transactional = 0x10
	control       = 0x20
)

// encode gives a batch of format v2 and epoch 3 that has one record. That of a control batch has
// this type, and the coordinator epoch 9.
func encode(offset int64, attributes uint16, producer int64, sequenceOrType int32) []byte {
	record := []byte{0, 0, 0, 1, 2, 'v', 0}
	if attributes&control != 0 {
		record = []byte{0, 0, 0, 8, 0, 0, 0, byte(sequenceOrType), 12, 0, 0, 0, 0, 0, 9, 0}
		sequenceOrType = -1
	}
	put := func(fields ...any) (bytes []byte) {
		for _, field := range fields {
			bytes = must(binary.Append(bytes, binary.BigEndian, field))
		}
		return bytes
	}
	body := put(attributes, int32(0), int64(1000), int64(2000), producer, int16(4), sequenceOrType,
		int32(1), byte(2*len(record)), record)
	crc := crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli))
	return put(offset, int32(9+len(body)), int32(3), int8(2), crc, body)
}

func scanned(bytes []byte) kmirror.Batch { return must(kmirror.ScanBatches(bytes, true))[0] }

func TestAScanGivesEveryBatchWithItsHeader(t *testing.T) {
	var bytes []byte
	for offset := range int64(200) {
		bytes = append(bytes, encode(offset, transactional, 7, 5)...)
	}
	batches := must(kmirror.ScanBatches(bytes, true))
	expect(t, "the count", len(batches), 200)
	expect(t, "the last", batches[199], kmirror.Batch{
		Bytes: encode(199, transactional, 7, 5), BaseOffset: 199, LastOffset: 199, LeaderEpoch: 3,
		Magic: 2, Attributes: transactional, BaseTimestamp: 1000, MaxTimestamp: 2000, ProducerID: 7,
		ProducerEpoch: 4, BaseSequence: 5, RecordCount: 1, ControlType: -1, CoordinatorEpoch: -1,
	})
	expect(t, "a scan of nothing", must(kmirror.ScanBatches(nil, true)), nil)
}

func TestAScanStopsAtABatchThatIsDamagedOrCutShort(t *testing.T) {
	bytes := slices.Concat(encode(0, 0, -1, -1), encode(1, 0, -1, -1))
	short := bytes[:len(bytes)-1]
	damaged := append(slices.Clone(short), 0xff)
	for name, bytes := range map[string][]byte{"short": short, "damaged": damaged} {
		batches, err := kmirror.ScanBatches(bytes, true)
		expectError(t, name, err, kmirror.ErrCorrupt)
		expect(t, name, len(batches), 1)
	}
	expect(t, "the count without CRCs", len(must(kmirror.ScanBatches(damaged, false))), 2)
}

func TestABatchKnowsItsKind(t *testing.T) {
	kind := func(b kmirror.Batch) [4]bool {
		return [4]bool{b.Transactional(), b.Control(), b.EndsTransaction(), b.ResetsProducers()}
	}
	expect(t, "data", kind(scanned(encode(0, transactional, 7, 0))), [4]bool{true})
	marker := scanned(encode(0, transactional|control, 7, 1))
	expect(t, "a marker", kind(marker), [4]bool{true, true, true})
	expect(t, "a reset", kind(scanned(encode(0, control, -1, 7))), [4]bool{1: true, 3: true})
}

func TestEpochsFollowALog(t *testing.T) {
	e := kmirror.NewEpochs()
	if err := errors.Join(e.Observe(0, 0), e.Observe(2, 5), e.Observe(4, 8), e.Cut(8)); err != nil {
		t.Fatal(err)
	}
	expect(t, "the history", e.Entries(), []kmirror.EpochStart{{Epoch: 0}, {Epoch: 2, Start: 5}})
	epoch, end := e.EndOf(1, 8)
	expect(t, "the end of epoch 1", [2]int64{int64(epoch), end}, [2]int64{0, 5})
	expect(t, "the epochs at 4 and at last", [2]int32{e.At(4), e.Last()}, [2]int32{0, 2})
	expectError(t, "a trim", e.Trim(8), nil)
	expect(t, "an emptied log's history", e.Entries(), []kmirror.EpochStart{{Epoch: 2, Start: 8}})
	expectError(t, "a negative offset", e.Observe(9, -5), kmirror.ErrInvalid)
}

func TestProducersFollowALogThroughASnapshot(t *testing.T) {
	before := must(kmirror.NewProducers(nil))
	data := scanned(encode(10, transactional, 7, 0))
	expect(t, "what data aborts", must(before.Apply(data)), nil)

	p := must(kmirror.NewProducers(before.Snapshot()))
	expect(t, "the snapshot", p.Snapshot(), before.Snapshot())
	expect(t, "what is open", p.OpenTransactions(),
		[]kmirror.OpenTransaction{{ProducerID: 7, ProducerEpoch: 4, CoordinatorEpoch: -1, FirstOffset: 10}})
	expect(t, "the last stable offset", p.LastStableOffset(11), 10)
	admission, firstCopy, _ := p.Check(scanned(encode(0, transactional, 7, 0)))
	expect(t, "a retry", admission, kmirror.AdmissionDuplicate)
	expect(t, "its first copy", firstCopy, 10)
	admission, _, _ = p.Check(scanned(encode(0, transactional, 7, 2)))
	expect(t, "a gap", admission, kmirror.AdmissionOutOfOrder)
	expect(t, "what a marker aborts", must(p.Apply(scanned(encode(11, transactional|control, 7, 0)))),
		&kmirror.AbortedTransaction{ProducerID: 7, FirstOffset: 10, MarkerOffset: 11, LastStableOffset: 12})

	_, err := kmirror.NewProducers([]kmirror.ProducerState{{Recent: make([]kmirror.RecentBatch, 6)}})
	expectError(t, "six recent batches", err, kmirror.ErrInvalid)
}

func TestACatalogThatIsNotLoadedRefusesEverything(t *testing.T) {
	var missing *kmirror.Catalog
	id := kmirror.TopicID{1}
	expect(t, "its gate", missing.Gate("orders", id), kmirror.GateMirrored)
	expect(t, "its cleanup", missing.Cleanup("orders", id), kmirror.Cleanup{})
	expect(t, "the first catalog's gate", must(kmirror.LoadCatalog(nil)).Gate("orders", id), 0)
	if _, err := kmirror.LoadCatalog([][]byte{[]byte("nonsense")}); err == nil {
		t.Error("nonsense was loaded")
	}
}
