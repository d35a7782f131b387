package schedule

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestIdleTicksAreShared(t *testing.T) {
	start := time.Date(2031, time.January, 6, 1, 0, 0, 0, time.UTC).Truncate(IdleTick)
	for _, offset := range []time.Duration{0, 1, IdleTick / 2, IdleTick - 1} {
		if wait := UntilIdleTick(start.Add(offset)); offset+wait != IdleTick {
			t.Errorf("%v into a tick, the wait is %v", offset, wait)
		}
	}
}

func TestWaitsEndOnATickAndNeverGrow(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 0))
	start := time.Date(2031, time.January, 6, 1, 0, 0, 0, time.UTC)
	for range 2000 {
		now, wait := start.Add(time.Duration(random.Int64N(int64(time.Minute)))), time.Duration(random.Int64N(int64(4*IdleTick)))
		got := OnIdleTick(now, wait)
		if wait < UntilIdleTick(now) {
			if got != wait {
				t.Fatalf("at %v, a wait of %v with no tick in it became %v", now, wait, got)
			}
		} else if end := now.Add(got); got <= 0 || got > wait || wait-got >= IdleTick || !end.Equal(end.Truncate(IdleTick)) {
			t.Fatalf("at %v, a wait of %v became %v", now, wait, got)
		}
	}
}
