package workitem

import (
	"context"
	"testing"

	"distributor/internal/pgdb"
)

func TestWakeUpsGiveWayToPollsByWhatTheyCost(t *testing.T) {
	for payload, want := range map[string]int{"1 750 42": 9, "arrival": 3} {
		answered := 0
		waker := new(Store).NewWaker(Alarms{
			Look:   func() { answered++ },
			Single: func(context.Context, Single) bool { answered++; return true },
		})
		for cost, i := 0, 0; i < 20; i++ {
			cost = waker.heard(t.Context(), pgdb.Session{}, payload, cost)
		}
		if answered != want || !waker.busy.Load() || len(waker.rouse) != 1 {
			t.Errorf("%q was answered %d times, not %d, and then polling is %t", payload, answered, want, waker.busy.Load())
		}
	}
}
