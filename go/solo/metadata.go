package solo

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"kmirror"
)

// metadata is the host's MetadataLog and EpochRaiser.
type metadata struct{ *Host }

func (h metadata) ChangeCatalog(_ context.Context, change kmirror.CatalogChange) (err error) {
	h.broker.Do(func() { err = h.apply(change) })
	return err
}

func (h metadata) apply(change kmirror.CatalogChange) error {
	if stored := h.catalog.Version(); change.Version != stored+1 {
		return fmt.Errorf("%w: the catalog is at version %d", kmirror.ErrConflict, stored)
	}
	entries := map[string][]byte{}
	maps.Copy(entries, h.entries)
	for _, entry := range change.Put {
		entries[entry.Key] = entry.Value
	}
	for _, key := range change.Removed {
		delete(entries, key)
	}
	catalog, err := kmirror.LoadCatalog(slices.Collect(maps.Values(entries)))
	if err != nil {
		return err
	}
	h.entries, h.catalog = entries, catalog
	maps.DeleteFunc(h.records, catalog.IsObsolete)
	if engine := h.Engine(); engine != nil {
		return engine.OnCatalog(catalog)
	}
	return nil
}

func (h metadata) LoadRecord(_ context.Context, key kmirror.RecordKey) (value []byte, err error) {
	h.broker.Do(func() { value = h.records[key].Value })
	return value, nil
}

func (h metadata) StoreRecord(_ context.Context, key kmirror.RecordKey, r kmirror.Record) (
	err error,
) {
	h.broker.Do(func() {
		var stored *kmirror.Record
		if record, ok := h.records[key]; ok {
			stored = &record
		}
		if err = r.MayReplace(stored); err == nil {
			h.records[key] = r
		}
	})
	return err
}

func (h metadata) DescribeTopic(_ context.Context, name string) (found *kmirror.Topic, err error) {
	h.broker.Do(func() {
		if _, known := h.topics[name]; !known {
			h.Refresh() // See find.
		}
		if topic, ok := h.topics[name]; ok {
			found = &topic
		}
	})
	return found, nil
}

func (h metadata) EnsureTopic(_ context.Context, wanted kmirror.Topic) (err error) {
	h.broker.Do(func() {
		h.Refresh() // See find.
		for name, topic := range h.topics {
			if (name == wanted.Name) != (topic.ID == wanted.ID) {
				err = fmt.Errorf("%w: the topic %s has that name or that id", kmirror.ErrConflict, name)
				return
			}
		}
		if wanted.Partitions > h.topics[wanted.Name].Partitions {
			err = h.broker.GrowTopic(wanted)
			h.Refresh()
		}
	})
	return err
}

func (h metadata) RaiseEpoch(_ context.Context, l kmirror.Leadership, atLeast int32) error {
	return h.lead(l, func(p *partition) error {
		p.SetEpoch(max(l.Epoch, atLeast))
		return h.announce(p)
	})
}
