package kfake

import (
	"context"
	"flag"
	"slices"
	"strings"
	"testing"

	"kmirror"
	"kmirror/kmirrortest"
)

var seeds = flag.Uint64("seeds", 5, "how many of the simulator's stories to run")

func TestContracts(t *testing.T) {
	kmirrortest.RunContracts(t, func() kmirrortest.Harness { return &harness{} })
}

func TestStories(t *testing.T) {
	for seed := range *seeds {
		if err := kmirrortest.Simulate(seed+1, &harness{}); err != nil {
			t.Fatal(err)
		}
	}
}

// forgetfulLogs has the epochs of only the batches that a log still holds.
type forgetfulLogs struct{ kmirror.LogStore }

func (f forgetfulLogs) Describe(ctx context.Context, l kmirror.Leadership) (
	kmirror.LogDescription, error,
) {
	log, err := f.LogStore.Describe(ctx, l)
	if log.Start == log.End {
		log.Epochs = nil
	}
	return log, err
}

func TestTheSuitesCatchAHostThatForgetsTheLastEpochOfAnEmptiedLog(t *testing.T) {
	forget := func(logs kmirror.LogStore) kmirror.LogStore { return forgetfulLogs{logs} }
	var failed []string
	for _, name := range kmirrortest.Checks() {
		if !strings.HasPrefix(name, "LogStore/") {
			continue
		}
		if err := kmirrortest.Check(name, &harness{defect: forget}); err != nil {
			failed = append(failed, name)
			if t.Log(name, err); !strings.Contains(err.Error(), "epochs") {
				t.Errorf("%s does not name the defect", name)
			}
		}
	}
	if !slices.Contains(failed, "LogStore/ATrimThatEmptiesTheLogKeepsItsLastEpoch") {
		t.Errorf("the checks that failed are %v", failed)
	}
}
